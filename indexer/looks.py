"""A cheap description of a frame, good enough to tell which frames are alike without asking the encoder."""

import numpy as np

from momentsearch.core.arrays import Floats, Pixels

PROBE_WIDTH, PROBE_HEIGHT = 160, 90

_CHROMA_BIN = np.digitize(np.arange(256), [108, 120, 126, 131, 137, 149])


def shrink(planes: np.ndarray, factor: int) -> Floats:
    """Block means over the last two axes."""
    planes = planes.astype(np.float32)
    rows = sum(planes[..., step::factor, :] for step in range(factor))
    return sum(rows[..., step::factor] for step in range(factor)) / factor**2  # type: ignore[index,return-value]


def look(small: Floats) -> Floats:
    """Layout, colours and texture of a (3, 18, 32) YUV picture. Colours and texture survive movement; cuts do not."""
    layout = shrink(small, 2) * np.array([1, 2, 2], np.float32)[:, None, None] / (255 * 12)
    luma, blue, red = small.astype(np.uint8)
    colours = np.bincount((((luma // 43) * 7 + _CHROMA_BIN[blue]) * 7 + _CHROMA_BIN[red]).ravel(), minlength=294)
    edges = np.abs([small[0, 1:16, 1:31] - small[0, :15, 1:31], small[0, 1:16, 1:31] - small[0, 1:16, :30]])
    texture = edges.reshape(2, 3, 5, 5, 6).mean((2, 4))
    parts = [layout.ravel(), 0.3 * np.sqrt(colours / luma.size), 2 * np.sqrt(texture.ravel() / (255 * 30))]
    return np.concatenate(parts, dtype=np.float32)


def changed_share(before: Floats | Pixels, after: Floats | Pixels, *, by: float) -> float:
    """The share of the picture that differs by more than `by` levels in any plane."""
    return float((np.abs(after - before).max(0) > by).mean())
