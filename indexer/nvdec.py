"""Finds out whether a card's decoder gives the pictures that the CPU does. Runs in the decoder process."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from momentsearch.media.container import open_media
from momentsearch.media.pictures import Scaler


def decodes_alike(card: int) -> Iterator[bool]:
    with tempfile.TemporaryDirectory() as folder:
        with av.open(path := Path(folder) / "test.mp4", "w") as output:
            stream = output.add_stream("libx264", 25, width=320, height=240)
            for number in range(8):
                ramps = np.add.outer(np.add.outer(np.arange(240) // 2, np.arange(320) // 4), [0, 20, 40]) + number
                output.mux(stream.encode(av.VideoFrame.from_ndarray(ramps.astype(np.uint8), format="rgb24")))
            output.mux(stream.encode())
        with open_media(path, card=card) as tried, open_media(path) as plain:
            theirs, ours = (
                np.array([Scaler().upright(f, 64, 48) for f in own.decode(video=0)], int) for own in (tried, plain)
            )
            used = tried.streams.video[0].cctx.is_hwaccel
    yield bool(used and theirs.shape == ours.shape and np.abs(theirs - ours).mean() < 1)
