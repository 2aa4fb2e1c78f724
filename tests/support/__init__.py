"""What the tests build on: generated footage, a tiny real model, PostgreSQL, a server and a browser."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHARED_DATA = ROOT.parent / "shared" / "data"
COMMAND = str(Path(sys.executable).with_name("momentsearch"))

needs_shared_data = pytest.mark.skipif(not SHARED_DATA.is_dir(), reason="the evaluation data is not here")


def unavailable(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not available")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def configure(home, **sections):
    """Merges settings into the home's config.toml."""
    import tomllib

    path = home / "config.toml"
    home.mkdir(parents=True, exist_ok=True)
    merged = tomllib.loads(path.read_text()) if path.exists() else {}
    for name, values in sections.items():
        merged[name] = merged.get(name, {}) | values
    path.write_text("".join(f"{name} = {_toml(values)}\n" for name, values in merged.items()))
    return home


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(str(value) if isinstance(value, Path) else value)


def run_command(home, *arguments, expect=0, **environment):
    environment = os.environ | {"MOMENTSEARCH_HOME": str(home), **environment}
    done = subprocess.run([COMMAND, *map(str, arguments)], env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == expect, done.stderr
    assert "Traceback" not in done.stderr
    return done


def states(archive):
    return {Path(video.path).name: video.state for video in archive.status().videos}
