"""Search by example: an image, a part of a frame, or a moment that was found."""

from io import BytesIO
from typing import Any

import numpy as np

from momentsearch.core.arrays import Floats, Pixels, unit
from momentsearch.core.boxes import area, shared_area
from momentsearch.core.errors import UsageError, first_line
from momentsearch.core.files import typed_path
from momentsearch.core.samples import WHOLE_BOX
from momentsearch.core.spans import Span
from momentsearch.encoders.encoder import Encoder
from momentsearch.search.request import Request
from momentsearch.search.results import Moment
from momentsearch.search.snapshot import Snapshot
from momentsearch.store.codes import widen
from momentsearch.store.videos import Video

MOST_IMAGE_PIXELS = 80_000_000
_SAME_PICTURE = 18.0  # log odds by which the example itself beats the archive's average picture


def example_direction(request: Request, snapshot: Snapshot, encoder: Encoder) -> Floats:
    """What sets the example apart from the archive's average picture, scaled to stand beside a sentence."""
    if request.like and not request.region:
        vector = _stored(request.like, snapshot)
    else:
        from momentsearch.media.pictures import cropped

        pixels = _frame(request.like, snapshot) if request.like else _opened(request.image)
        picture = cropped(pixels, request.region or WHOLE_BOX, encoder.card.picture_size)
        vector = encoder.embed_pictures(picture[None])[0]
    average = unit(sum(shard.vector_sum for shard in snapshot.shards.values()))  # type: ignore[arg-type]
    apart = vector - (vector @ average) * average
    return apart * (_SAME_PICTURE * encoder.card.temperature / max(float(apart @ apart), 0.05))


def _stored(moment: Moment, snapshot: Snapshot) -> Floats:
    video, time_s = _best_frame(moment, snapshot)
    shard = snapshot.shard_of.get(video.content_id or 0)
    if shard is None or not len(records := shard.arrays.records[rows := shard.rows_of(video.content_id or 0)]):
        raise UsageError(f"{video.path} has no indexed picture to take as an example.")
    box = moment.box or WHOLE_BOX
    shared = shared_area(records["box"], box)
    away_s = np.maximum(records["start_s"] - time_s, time_s - records["end_s"] + 1e-3).clip(0)
    nearest = np.argmax(shared / (area(records["box"]) + area(box) - shared) - away_s)
    return widen(shard.arrays.vectors[rows][nearest])


def _frame(moment: Moment, snapshot: Snapshot) -> Pixels:
    from momentsearch.media.pictures import picture_at

    video, time_s = _best_frame(moment, snapshot)
    return np.asarray(picture_at(video.source(), time_s + 1e-3, longest=8192))


def _best_frame(moment: Moment, snapshot: Snapshot) -> tuple[Video, float]:
    """It may lie in a later file than the moment's first."""
    video = snapshot.video(moment.video_id)
    pieces = snapshot.timelines.pieces(video, Span(moment.best_s, moment.best_s + 3))
    return (pieces[0].video, pieces[0].span.start_s) if pieces else (video, moment.best_s)


def _opened(given: Any) -> Pixels:
    from PIL import Image, ImageOps

    try:
        if not isinstance(given, Image.Image):
            source = BytesIO(given) if isinstance(given, bytes) else typed_path(given)
            given = Image.open(source, formats=["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF"])
        if given.width * given.height > MOST_IMAGE_PIXELS:
            raise ValueError(f"it has over {MOST_IMAGE_PIXELS:,} pixels")
        upright = ImageOps.exif_transpose(given)
        if upright.mode.startswith("I"):
            upright = upright.point(lambda level: level / 257).convert("L")
        # What is transparent shows as white, as in a viewer, whatever colour lies beneath.
        return np.asarray(Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright.convert("RGBA")))[
            ..., :3
        ]
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = "not a known kind of picture" if isinstance(error, Image.UnidentifiedImageError) else first_line(error)
        raise UsageError(f"Cannot read the image ({cause}); give a JPEG or PNG.") from error
