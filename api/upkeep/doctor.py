"""Checks the machine and the archive, and says what to fix. It works even where the archive does not open."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from momentsearch.archive import Archive
from momentsearch.core.errors import MomentSearchError, first_line
from momentsearch.core.places import model_cache
from momentsearch.core.settings import Settings
from momentsearch.encoders import hub, runtimes
from momentsearch.indexer.decoder import Decoder
from momentsearch.indexer.decoding import missing_codecs
from momentsearch.store import nearest

_LEAST_FREE_GB, _LEAST_MEMORY_GB = 3, 4
_NETWORK_DISKS = "nfs", "nfs4", "cifs", "smb3", "smbfs", "fuse.sshfs"


@dataclass(frozen=True, slots=True)
class Finding:
    topic: str
    level: str
    """ok, warning or error"""
    text: str


def examine(home: Path) -> list[Finding]:
    findings = [*_disk("Home", home), *_disk("Model cache", model_cache()), *_decoder()]
    try:
        with Archive.open(home) as archive:
            for check in _machine(archive.settings), _models(archive), _archive(archive):
                findings += check
    except (MomentSearchError, OSError) as error:
        findings.append(Finding("Archive", "error", str(error)))
    return findings


def _disk(topic: str, folder: Path) -> Iterator[Finding]:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        yield Finding(topic, "error", f"{folder} cannot be written ({error.strerror}); give this user the right to.")
        return
    low = (free_gb := shutil.disk_usage(folder).free / 1e9) < _LEAST_FREE_GB
    yield Finding(topic, "warning" if low else "ok", f"{folder} has {free_gb:.1f} GB free{'; make room' * low}.")


def _decoder() -> Iterator[Finding]:
    decoder = Decoder(60)
    try:
        lacking = list(decoder.run(missing_codecs))
    except MomentSearchError as error:
        lacking = [f"a working process ({first_line(error)})"]
    decoder.close()
    text = (
        f"It lacks {', '.join(lacking)}; reinstall the av package from PyPI."
        if lacking
        else "It reads and writes video."
    )
    yield Finding("Decoder", "error" if lacking else "ok", text)


def _machine(settings: Settings) -> Iterator[Finding]:
    import psutil

    low = (memory_gb := psutil.virtual_memory().total / 1e9) < _LEAST_MEMORY_GB
    text = f"{runtimes.core_count()} cores with {runtimes.cpu_precision()}, and {memory_gb:.0f} GB"
    yield Finding(
        "Machine", "warning" if low else "ok", f"{text}{f'; preparing a model needs {_LEAST_MEMORY_GB}' * low}."
    )
    if (device := runtimes.choose_device(settings.encoder.device)) == "cuda":
        on_card = "GPU" in (index := nearest.describe(device))
        yield Finding(
            "GPU",
            "ok" if on_card else "warning",
            f"{runtimes.describe(device, None)}; {index}{'. Install faiss-gpu' * (not on_card)}.",
        )
    elif runtimes.has_gpu_driver() and settings.encoder.device != "cpu":
        yield Finding(
            "GPU", "warning", "There is an NVIDIA driver, but torch cannot use it; install a CUDA build of torch."
        )


def _models(archive: Archive) -> Iterator[Finding]:
    settings = archive.settings
    for name in settings.encoder.model, settings.words.text_model, settings.words.speech_model:
        here = hub.at_hand(hub.named_from(archive.home, name))
        yield Finding(
            "Model",
            "ok",
            f"{name} is here." if here else f"{name} will be fetched from huggingface.co when it is first needed.",
        )


def _archive(archive: Archive) -> Iterator[Finding]:
    import psutil

    status, serve = archive.status(videos=False), archive.settings.serve
    mounts = [own for own in psutil.disk_partitions(all=True) if archive.home.resolve().is_relative_to(own.mountpoint)]
    remote = mounts and max(mounts, key=lambda own: len(own.mountpoint)).fstype in _NETWORK_DISKS
    if remote and not archive.settings.catalog.url:
        yield Finding(
            "Catalog", "error", "SQLite is not safe on a network disk; move the home, or restore into PostgreSQL."
        )
    else:
        yield Finding("Catalog", "ok", f"{status.catalog} answers.")
    if not status.folders:
        yield Finding("Folders", "warning", "None is indexed; run `momentsearch index FOLDER`.")
    for folder in status.folders:
        readable = os.access(folder.path, os.R_OK | os.X_OK)
        yield Finding(
            "Folder",
            "ok" if readable else "error",
            folder.path + ("" if readable else " cannot be read; mount it, or run `momentsearch remove` on it."),
        )
    for name in status.unused_settings:
        yield Finding("Settings", "warning", f"[{name}] in config.toml fits no video; check its spelling.")
    for problem in status.problems:
        yield Finding("Runs", "warning", problem)
    if status.next_night and not status.scheduled:
        yield Finding(
            "Night", "warning", "Nothing will run it; keep `momentsearch serve` or `momentsearch schedule` running."
        )
    if (serve.sign_in or serve.host not in ("127.0.0.1", "localhost", "::1")) and not archive.tokens.all():
        yield Finding(
            "Server", "error", "It will need a token; make one with `momentsearch token create NAME --admin`."
        )
    archive.recordings()  # raises if the index is damaged
    yield Finding("Index", "ok", "It opens; `momentsearch verify` checks every byte.")
