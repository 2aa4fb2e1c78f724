"""Reads the text in a picture, with RapidOCR and the models that it carries."""

import re
from functools import cached_property
from typing import Any

from momentsearch.core.arrays import Pixels
from momentsearch.core.boxes import Box
from momentsearch.encoders.preparing import loading

_TIME, _WITH_SECONDS = re.compile(r"\d\d?:\d\d"), re.compile(r"\d\d?:\d\d:\d\d")


class TextReader:
    def read(self, picture: Pixels) -> list[tuple[Box, str]]:
        """Each line of an RGB picture, the title first and then from the top. A burnt-in clock is left out."""
        found = self._engine(picture[..., ::-1].copy())
        size, lines = picture.shape[1::-1], []
        for corners, text in zip(found.boxes if found.txts else [], found.txts or [], strict=True):
            if len(re.findall(r"\w", text)) > 1 and not _is_clock(text):
                (x0, y0), (x1, y1) = (corners.min(0) / size).tolist(), (corners.max(0) / size).tolist()
                lines.append(((x0, y0, x1, y1), " ".join(text.split())))
        # A logo may be as tall, but is short.
        headings = [line for line in lines if line[0][1] < 0.45 and len(line[1]) > 4]
        tallest = max((box[3] - box[1] for box, _ in headings), default=0)
        title = next((line for line in headings if line[0][3] - line[0][1] > 0.85 * tallest), None)
        return sorted(lines, key=lambda line: line is not title)

    @cached_property
    @loading()
    def _engine(self) -> Any:
        from rapidocr import RapidOCR

        options = {"Global.log_level": "critical", "Global.use_cls": False, "Global.text_score": 0.7}
        return RapidOCR(params=options | {"Det.limit_type": "max", "Det.limit_side_len": 960, "Rec.rec_batch_num": 1})


def _is_clock(text: str) -> bool:
    """With seconds, it may have a weekday and a camera's name beside it. "Exam at 10:00" is none."""
    letters = sum(map(str.isalpha, text))
    return bool(letters <= 12 if _WITH_SECONDS.search(text) else letters <= 3 and _TIME.search(text))
