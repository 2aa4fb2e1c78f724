"""A real PostgreSQL from the system's binaries, on a free port."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg

from support import free_port, unavailable


class Postgres:
    def __init__(self):
        found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
        if not found[0]:
            unavailable("PostgreSQL")
        self._bin, self.port = Path(found[0]).resolve().parent, free_port()
        self._folder = Path(tempfile.mkdtemp(prefix="momentsearch-postgres-"))
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "--auth=trust", "--username=tester", "--encoding=UTF8", "--no-sync")
        self.start()

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c fsync=off"
        self._run("pg_ctl", "start", "--wait", "--log", self._folder / "log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=fast")

    def destroy(self):
        self.stop()
        shutil.rmtree(self._folder)

    def new_database(self):
        name, server = f"test_{uuid.uuid4().hex}", f"postgresql://tester@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run(self, program, *arguments):
        command = [self._bin / program, "-D", self._folder / "data", *arguments]
        subprocess.run(command, check=True, capture_output=True, user=self._user, cwd=self._folder)
