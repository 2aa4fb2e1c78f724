"""A cheap description of a frame, good enough to tell which frames are alike without asking the encoder."""

from functools import reduce

import av
import numpy as np
from PIL import Image

from momentsearch.core.arrays import Floats, Pixels
from momentsearch.media.pictures import Scaler

_PROBE_WIDTH, _PROBE_HEIGHT = 160, 90

_CHROMA_BIN = np.digitize(np.arange(256), [108, 120, 126, 131, 137, 149])


class Prober:
    """Makes the small (3, 90, 160) YUV picture in which change is looked for."""

    def __init__(self) -> None:
        self._averaging, self._picking = Scaler("yuv444p", "AREA"), Scaler("yuv444p", "POINT")

    def probe(self, frame: av.VideoFrame) -> Floats:
        if frame.width * frame.height < 1_000_000:
            return self._averaging.planes(frame, _PROBE_WIDTH, _PROBE_HEIGHT).astype(np.float32)
        # Averaging every pixel of a large frame costs more than decoding it. Nine to a cell are enough.
        return shrink(self._picking.planes(frame, 3 * _PROBE_WIDTH, 3 * _PROBE_HEIGHT), 3)


def shrink(planes: np.ndarray, factor: int) -> Floats:
    """Block means over the last two axes."""
    rows: np.ndarray = planes[..., ::factor, :].astype(np.uint16 if planes.dtype == np.uint8 else np.float32)
    for step in range(1, factor):
        rows += planes[..., step::factor, :]
    return reduce(np.add, (rows[..., step::factor] for step in range(factor))) * np.float32(factor**-2)


def look(small: Floats) -> Floats:
    """Layout, colours and texture of a (3, 18, 32) YUV picture. Colours and texture survive movement; cuts do not."""
    layout = shrink(small, 2) * np.array([1, 2, 2], np.float32)[:, None, None] / (255 * 12)
    luma, blue, red = small.astype(np.uint8)
    colours = np.bincount((((luma // 43) * 7 + _CHROMA_BIN[blue]) * 7 + _CHROMA_BIN[red]).ravel(), minlength=294)
    edges = np.abs([small[0, 1:16, 1:31] - small[0, :15, 1:31], small[0, 1:16, 1:31] - small[0, 1:16, :30]])
    texture = edges.reshape(2, 3, 5, 5, 6).mean((2, 4))
    parts = [layout.ravel(), 0.3 * np.sqrt(colours / luma.size), 2 * np.sqrt(texture.ravel() / (255 * 30))]
    return np.concatenate(parts, dtype=np.float32)


def look_of_picture(picture: Pixels) -> Floats:
    small = Image.fromarray(picture).resize((32, 18), Image.Resampling.BOX).convert("YCbCr")
    return look(np.asarray(small, np.float32).transpose(2, 0, 1))


def changed_share(before: Floats | Pixels, after: Floats | Pixels, *, by: float) -> float:
    """The share of the picture that differs by more than `by` levels in any plane."""
    return float((np.abs(after - before).max(0) > by).mean())
