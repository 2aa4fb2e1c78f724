"""Parts of a picture, as fractions of its upright width and height."""

from collections.abc import Sequence

import numpy as np

from momentsearch.core.arrays import Floats
from momentsearch.core.errors import UsageError

Box = tuple[float, float, float, float]
"""x0, y0, x1, y1"""


def parse_box(given: str | Sequence[float]) -> Box:
    try:
        x0, y0, x1, y1 = map(float, given.strip("()[] ").replace(",", " ").split() if isinstance(given, str) else given)
        if 0 <= x0 < x1 <= 1 and 0 <= y0 < y1 <= 1:
            return x0, y0, x1, y1
    except (ValueError, TypeError):
        pass
    raise UsageError(f"'{given}' is not a part of the picture; write X0,Y0,X1,Y1 as fractions, such as 0.5,0,1,0.5.")


def area(boxes: Floats | Box) -> Floats:
    boxes = np.asarray(boxes)
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def shared_area(boxes: Floats | Box, other: Floats | Box) -> Floats:
    boxes, other = np.asarray(boxes), np.asarray(other)
    sides = np.minimum(boxes[..., 2:], other[..., 2:]) - np.maximum(boxes[..., :2], other[..., :2])
    return sides.clip(0).prod(-1)


def enclosing(boxes: Sequence[Box]) -> Box:
    x0, y0, x1, y1 = zip(*boxes, strict=True)
    return min(x0), min(y0), max(x1), max(y1)


def touch(first: Box, second: Box, *, slack: float = 0.0) -> bool:
    return all(first[axis] <= second[axis + 2] + slack and second[axis] <= first[axis + 2] + slack for axis in (0, 1))
