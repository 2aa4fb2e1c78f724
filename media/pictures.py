"""Turns decoded frames into pictures that are upright and in their true shape."""

from fractions import Fraction
from io import BytesIO

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image

from momentsearch.core.arrays import Pixels
from momentsearch.core.boxes import Box
from momentsearch.core.errors import MediaError
from momentsearch.core.facts import Source
from momentsearch.media.container import open_media, picture_stream
from momentsearch.media.frames import pictures_from


class Scaler:
    """Scales frames to one pixel format. Keep one per use: setting up the conversion costs more than running it."""

    def __init__(self, pixel_format: str = "rgb24", interpolation: str = "BICUBIC") -> None:
        self._format, self._interpolation = pixel_format, interpolation
        self._reformatter = VideoReformatter()

    def upright(self, frame: av.VideoFrame, width: int, height: int) -> Pixels:
        """The whole frame as (height, width, 3), turned as a player would show it."""
        return self._scaled(frame, width, height, axes=(0, 1))

    def whole(self, frame: av.VideoFrame) -> Pixels:
        """The same at the frame's own size."""
        return self.upright(frame, *shown_size(frame, Fraction(1)))

    def planes(self, frame: av.VideoFrame, width: int, height: int) -> Pixels:
        """The same as (3, height, width), for a planar format."""
        return self._scaled(frame, width, height, axes=(1, 2))

    def _scaled(self, frame: av.VideoFrame, width: int, height: int, axes: tuple[int, int]) -> Pixels:
        turns = quarter_turns(frame)
        if turns % 2:
            width, height = height, width
        scaled = self._reformatter.reformat(
            frame, width, height, self._format, interpolation=self._interpolation, threads=1
        )
        return np.ascontiguousarray(np.rot90(scaled.to_ndarray(), turns, axes), np.uint8)


def cropped(whole: Pixels, box: Box, size: int, *, margin: float = 0.06) -> Pixels:
    """A part of the picture as the encoder takes it: with a little around it, and not squeezed beyond recognition."""
    limits = np.array(whole.shape[1::-1])
    low, high = np.array(box[:2]) * limits, np.array(box[2:]) * limits
    sides = (high - low) * (1 + 2 * margin)
    sides = np.maximum(sides, max(sides.max() / 1.6, size / 3)).clip(1, limits).round().astype(int)
    x, y = ((low + high - sides) / 2).round().clip(0, limits - sides).astype(int)
    return np.asarray(Image.fromarray(whole[y : y + sides[1], x : x + sides[0]]).resize((size, size)))


def quarter_turns(frame: av.VideoFrame) -> int:
    return round(frame.rotation / 90) % 4


def pixel_shape(stream: av.VideoStream) -> Fraction:
    shape = stream.sample_aspect_ratio
    return Fraction(shape.numerator, shape.denominator) if shape else Fraction(1)


def shown_size(frame: av.VideoFrame, pixel_aspect: Fraction) -> tuple[int, int]:
    """Width and height on a screen with square pixels."""
    width = max(1, round(frame.width * pixel_aspect))
    return (frame.height, width) if quarter_turns(frame) % 2 else (width, frame.height)


def fitted(size: tuple[int, int], longest: int) -> tuple[int, int]:
    """The same shape with no side over `longest`, in even numbers as video encoders want them."""
    scale = min(1.0, longest / max(size))
    return max(2, round(size[0] * scale / 2) * 2), max(2, round(size[1] * scale / 2) * 2)


def picture_at(source: Source, time_s: float, *, longest: int) -> Image.Image:
    with open_media(source.path) as container:
        stream = picture_stream(container)
        pixel_aspect = pixel_shape(stream) if stream else Fraction(1)
    for _, frame in pictures_from(source, time_s):
        return Image.fromarray(Scaler().upright(frame, *fitted(shown_size(frame, pixel_aspect), longest)))
    raise MediaError(f"{source.path.name} has no picture at {time_s:g} s.")


def jpeg(picture: Image.Image) -> bytes:
    picture.save(buffer := BytesIO(), "JPEG", quality=85)
    return buffer.getvalue()
