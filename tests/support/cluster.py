"""A real Ray cluster of one-core nodes, on loopback."""

import os
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from support import COMMAND, free_port

# Without the first, Ray takes 127.0.0.1 to mean the machine's network address.
ENVIRONMENT = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}


class Cluster:
    def __init__(self, folder):
        self.address, self.nodes, self._folder = f"127.0.0.1:{free_port()}", [], folder

    def add_node(self):
        head = (
            "--head",
            f"--port={self.address.partition(':')[2]}",
            "--include-dashboard=false",
            f"--temp-dir={self._folder}",
        )
        own = (
            "--node-ip-address=127.0.0.1",
            "--num-cpus=1",
            "--num-gpus=0",
            "--object-store-memory=100000000",
            "--disable-usage-stats",
        )
        ports = "--dashboard-agent-listen-port=0", "--min-worker-port=0", "--max-worker-port=0"
        command = [
            Path(COMMAND).with_name("ray"),
            "start",
            "--block",
            *own,
            *ports,
            *([f"--address={self.address}"] if self.nodes else head),
        ]
        environment = os.environ | ENVIRONMENT | {"PYTHONUNBUFFERED": "1"}
        node = psutil.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        self.nodes.append(node)
        assert any("Ray runtime started" in line for line in node.stdout)

    def listening(self):
        processes = [process for node in self.nodes for process in node.children(recursive=True)]
        return {own.laddr.ip for process in processes for own in process.net_connections() if own.status == "LISTEN"}

    def kill(self, node):
        with suppress(psutil.NoSuchProcess):
            for process in [node, *node.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(signal.SIGKILL)
        node.wait()


@contextmanager
def cluster(nodes):
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
        made = Cluster(folder)
        try:
            for _ in range(nodes):
                made.add_node()
            yield made
        finally:
            for node in made.nodes:
                made.kill(node)
