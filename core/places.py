"""Where state is kept. It imports little, since a command that asks a running server needs nothing else."""

import os
from pathlib import Path

from platformdirs import user_cache_path, user_data_path


def default_home() -> Path:
    return Path(os.environ.get("MOMENTSEARCH_HOME") or user_data_path("momentsearch", appauthor=False))


def model_cache() -> Path:
    """Where converted models are kept. They hold nothing of any archive, so all archives share them."""
    return Path(os.environ.get("MOMENTSEARCH_CACHE") or user_cache_path("momentsearch", appauthor=False))
