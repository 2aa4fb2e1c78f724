"""A real Ray cluster of one-core nodes, on loopback. Run as a script, it starts the nodes and names them."""

import json
import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

ENVIRONMENT = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
# Without this, Ray takes 127.0.0.1 to mean the machine's network address. With it, `ray start` adds no second node.
ENVIRONMENT |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


class Cluster:
    def __init__(self, starter):
        self._starter = starter
        self.address, pids = json.loads(starter.stdout.readline())
        self.nodes = [psutil.Process(pid) for pid in pids]

    def listening(self):
        processes = self._starter.children(recursive=True)
        return {own.laddr.ip for process in processes for own in process.net_connections() if own.status == "LISTEN"}


def kill(root):
    with suppress(psutil.NoSuchProcess):
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


@contextmanager
def cluster(nodes):
    from huggingface_hub.constants import HF_HOME

    from momentsearch.core.places import model_cache

    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
        # Without this file in its home, Ray asks the clouds' metadata services where it runs, even with statistics off.
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
        own = {"HOME": folder, "RAY_TMPDIR": folder, "MOMENTSEARCH_CACHE": str(model_cache()), "HF_HOME": HF_HOME}
        command, environment = [sys.executable, "-P", __file__, str(nodes)], os.environ | ENVIRONMENT | own
        with psutil.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as starter:
            try:
                yield Cluster(starter)
            finally:
                kill(starter)


if __name__ == "__main__":
    from ray import cluster_utils

    made, options = (
        cluster_utils.Cluster(),
        dict(num_cpus=1, num_gpus=0, node_ip_address="127.0.0.1", include_dashboard=False),
    )
    raylets = [made.add_node(**options).all_processes["raylet"][0].process.pid for _ in range(int(sys.argv[1]))]
    print(json.dumps([made.address, raylets]), flush=True)
    sys.stdin.read()
