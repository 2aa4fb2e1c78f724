"""The installed server, as a process."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx

from support import COMMAND, free_port


@contextmanager
def serving(home, *arguments, command=COMMAND):
    port, environment = free_port(), os.environ | {"MOMENTSEARCH_HOME": str(home)}
    with subprocess.Popen(
        [command, "serve", "--port", str(port), *map(str, arguments)], env=environment, cwd=home
    ) as server:
        try:
            for _ in range(600):
                assert server.poll() is None
                with suppress(httpx.TransportError):
                    httpx.get(f"http://127.0.0.1:{port}/api/health", trust_env=False)
                    break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                server.wait(10)
            server.kill()
