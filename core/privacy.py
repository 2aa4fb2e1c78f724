"""Turns off the usage reports of our libraries. Must run before any of them is imported."""

import os
import sys


def silence_libraries() -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    # OpenVINO reports on import unless a file in the user's home says no. Without this package it uses a stub.
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
