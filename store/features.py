"""Feature chunks: the stored samples of each content, from which every index can be rebuilt."""

import json
import shutil
import zipfile
from dataclasses import asdict
from pathlib import Path
from tokenize import TokenError

import numpy as np

from momentsearch.core.errors import MomentSearchError
from momentsearch.core.facts import Facts
from momentsearch.core.files import atomically, require_format
from momentsearch.core.samples import Samples

FORMAT = 1


class DamagedStore(MomentSearchError):
    """A file in the home folder is gone or unreadable."""


class Features:
    """The chunks of one content under one encoder. Each carries the facts as they stood at its end."""

    def __init__(self, home: Path, encoder_id: str, digest: str, *, keyframes_only: bool = False) -> None:
        self.folder = home / "features" / encoder_id / digest[:2] / digest / ("keyframes" * keyframes_only)

    def chunks(self) -> list[Path]:
        return sorted(self.folder.glob("[0-9]*.npz"))

    def append(self, samples: Samples, facts: Facts, *, covered_s: float, last: bool) -> None:
        about = {"format": FORMAT, "facts": asdict(facts), "covered_s": covered_s, "last": last}
        with atomically(self.folder / f"{len(self.chunks()):06}.npz") as scratch:
            vectors = samples.vectors.astype(np.float16)
            np.savez(scratch, about=np.bytes_(json.dumps(about)), records=samples.records, vectors=vectors)

    def continue_from(self, shorter: "Features") -> None:
        """Takes over the chunks of a content that this one starts with, but for the last, which was cut short."""
        for path in shorter.chunks()[len(self.chunks()) : -1]:
            with atomically(self.folder / path.name) as scratch:
                shutil.copyfile(path, scratch)

    def progress(self) -> tuple[Facts | None, float, bool]:
        """The facts so far, the seconds covered, and whether that is all of the content."""
        if not (chunks := self.chunks()):
            return None, 0.0, False
        about, _ = read_chunk(chunks[-1])
        return Facts(**about["facts"]), about["covered_s"], about["last"]

    def is_whole(self) -> bool:
        """Reading checks each chunk's CRC."""
        try:
            abouts = [read_chunk(path)[0] for path in self.chunks()]
        except DamagedStore:
            return False
        return bool(abouts and abouts[-1]["last"] and int(self.chunks()[-1].stem) == len(abouts) - 1)

    def samples(self) -> Samples:
        if not (chunks := self.chunks()):
            raise DamagedStore(f"The features in {self.folder} are gone; run `momentsearch verify --repair`.")
        return Samples.join([read_chunk(path)[1] for path in chunks])


def read_chunk(path: Path) -> tuple[dict, Samples]:
    try:
        with np.load(path) as chunk:
            about = json.loads(chunk["about"].item())
            require_format(path, about["format"], FORMAT)
            return about, Samples(chunk["records"], chunk["vectors"])
    except (
        zipfile.BadZipFile,
        EOFError,
        ValueError,
        KeyError,
        FileNotFoundError,
        NotImplementedError,
        SyntaxError,
        TokenError,
    ) as error:
        raise DamagedStore(f"The feature file {path} is damaged; run `momentsearch verify --repair`.") from error
