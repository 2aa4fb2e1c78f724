"""Gets the words of one video: from subtitles, from its speech, and from its slides."""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import takewhile
from pathlib import Path

import numpy as np
import xxhash

from momentsearch.core.errors import MediaError
from momentsearch.core.samples import CHUNK_S, WHOLE_PICTURE
from momentsearch.core.settings import WordSettings
from momentsearch.core.transcripts import Line, sentences
from momentsearch.encoders import hub
from momentsearch.encoders.encoder import PHRASES, Encoder
from momentsearch.encoders.ocr import TextReader
from momentsearch.encoders.speech import RATE, Transcriber
from momentsearch.indexer.decoder import Decoder
from momentsearch.indexer.slides import find_slides, has_plain_ground
from momentsearch.media.sound import mono_blocks
from momentsearch.media.subtitles import embedded_subtitles, read_subtitle_file
from momentsearch.store.features import Features
from momentsearch.store.transcripts import Transcript
from momentsearch.store.videos import Video

_SLIDE_PHRASE = re.compile(
    "slide with|text on|chart|diagram|screen recording|website|program code|whiteboard|lecturer|maths"
)
_SLIDES_SHARE, _SLIDES_S = 0.35, 180.0
_SAVE_EVERY_S = 30.0


@dataclass(frozen=True, slots=True)
class Found:
    origin: str | None = None
    key: str | None = None
    warning: str | None = None


class Wording:
    """Transcripts are stored by content, so a copy or a move is not listened to again."""

    def __init__(self, home: Path, settings: WordSettings, encoder: Encoder, decoder: Decoder) -> None:
        self._home, self._settings, self._encoder, self._decoder = home, settings, encoder, decoder
        self._transcriber = Transcriber(hub.named_from(home, settings.speech_model), encoder.device)
        self._reader = TextReader()
        phrases = PHRASES.read_text().splitlines()
        self._slide_weights = np.array(
            [0.5 if "screen recording" in p else bool(_SLIDE_PHRASE.search(p)) for p in phrases]
        )

    def said(self, video: Video, sidecars: Sequence[str], on_step: Callable[[float], None]) -> Found:
        assert video.facts
        lines, warnings = self._subtitles(video, sidecars)
        warning = " ".join(warnings) or None
        if lines:
            transcript = self._transcript(video, "subtitles", repr(lines))
            if transcript.read()[0] != lines:
                transcript.write(lines, video.duration_s)
            return Found("subtitles", transcript.key, warning)
        transcript = self._transcript(video, "speech", self._settings.speech_model)
        if video.facts.has_sound and video.setup.speech and self._listen(video, transcript, on_step):
            return Found("speech", transcript.key, warning)
        return Found(warning=warning)

    def shown(self, video: Video, on_step: Callable[[float], None]) -> Found:
        assert video.facts
        wanted = video.setup.screen
        if not video.facts.width or wanted == "never" or (wanted == "auto" and not self._has_slides(video)):
            return Found()
        transcript = self._transcript(video, "screen", "")
        lines, covered_s = transcript.read()
        if covered_s < video.duration_s:
            due = time.monotonic() + _SAVE_EVERY_S
            for slide in filter(None, self._decoder.run(find_slides, video.source(), video.facts, covered_s)):
                read = self._reader.read(slide.picture)
                _add_slide(lines, [Line(slide.shown_from_s(box), round(slide.end_s, 3), text) for box, text in read])
                if time.monotonic() > due:
                    transcript.write(lines, slide.end_s)
                    due = time.monotonic() + _SAVE_EVERY_S
                on_step(slide.end_s / video.duration_s)
            transcript.write(lines, video.duration_s)
        return Found("screen", transcript.key) if lines else Found()

    def _subtitles(self, video: Video, sidecars: Sequence[str]) -> tuple[list[Line], list[str]]:
        """The sentences of each distinct track in turn, and what was wrong with any."""
        assert video.facts
        tracks, warnings = [], []
        for path in sidecars:
            try:
                if (cues := read_subtitle_file(Path(path), video.facts.origin_s or 0))[0].start_s >= video.duration_s:
                    raise MediaError(f"{Path(path).name} starts after the video's end.")
                tracks.append(cues)
            except MediaError as error:
                warnings.append(str(error))
        if not tracks and video.facts.has_subtitles is not False:
            try:
                tracks = list(filter(None, self._decoder.run(embedded_subtitles, video.source())))
            except MediaError as error:
                warnings.append(f"Its own subtitles cannot be read: {error}")
        distinct = {" ".join(cue.text for cue in cues): cues for cues in tracks}
        return [
            replace(line, end_s=min(line.end_s, video.duration_s), group=number)
            for number, cues in enumerate(distinct.values())
            for line in sentences(cues)
            if line.start_s < video.duration_s
        ], warnings

    def _listen(self, video: Video, transcript: Transcript, on_step: Callable[[float], None]) -> bool:
        lines, covered_s = transcript.read()
        while covered_s < video.duration_s:
            end_s = min(covered_s + CHUNK_S, video.duration_s)
            blocks = self._decoder.run(mono_blocks, video.source(), covered_s, end_s, RATE)
            heard = sentences(self._transcriber.words(np.concatenate([[], *blocks], dtype=np.float32), covered_s))
            if end_s < video.duration_s and heard and heard[-1].start_s > end_s - 30:
                end_s = heard.pop().start_s  # it may be cut off, so the next round hears it whole
            lines, covered_s = lines + heard, end_s
            transcript.write(lines, covered_s)
            on_step(covered_s / video.duration_s)
        return bool(lines)

    def _has_slides(self, video: Video) -> bool:
        """Judged from the stored samples, so that other footage is not decoded again."""
        samples = Features(self._home, self._encoder.id, video.digest or "").samples()
        samples = samples[samples.records["track"] == WHOLE_PICTURE]
        logits = samples.vectors.astype(np.float32) @ self._encoder.background.T / self._encoder.card.temperature
        beliefs, lengths_s = (
            np.exp(logits - logits.max(1, keepdims=True)),
            samples.records["end_s"] - samples.records["start_s"],
        )
        # A camera's burnt-in clock is enough to make its picture look a little like a screen recording.
        sure = beliefs @ self._slide_weights > 0.3 * beliefs.sum(1)
        maybe = sure | (self._slide_weights[np.argsort(logits, axis=1)[:, -4:]] == 1).any(1)
        enough_s = min(_SLIDES_SHARE * video.duration_s, _SLIDES_S)
        if lengths_s[sure].sum() >= enough_s or lengths_s[maybe].sum() < enough_s:
            return bool(lengths_s[sure].sum() >= enough_s)
        longest = samples.records["time_s"][maybe][np.argsort(-lengths_s[maybe])[:3]]
        return any(list(self._decoder.run(has_plain_ground, video.source(), longest.tolist())))

    def _transcript(self, video: Video, origin: str, inputs: str) -> Transcript:
        return Transcript(self._home, f"{video.digest}-{origin}-{xxhash.xxh3_64_hexdigest(inputs.encode())}")


def _add_slide(lines: list[Line], read: list[Line]) -> None:
    """A slide that says much what the last one did is the same slide, seen again after something moved."""
    number = lines[-1].group if lines else 0
    last = {line.text: line for line in reversed([*takewhile(lambda line: line.group == number, reversed(lines))])}
    if not read:
        return
    same_title = bool(last) and SequenceMatcher(a=read[0].text, b=next(iter(last))).ratio() > 0.96
    if (
        not same_title
        or sum(line.text in last for line in read) < 0.7 * len(last)
        or read[0].start_s > lines[-1].end_s + 5
    ):
        lines += [replace(line, group=number + 1) for line in read]
        return
    for line in read:
        last[line.text] = replace(last.get(line.text, line), end_s=line.end_s, group=number)
    while lines and lines[-1].group == number:
        lines.pop()
    lines += last.values()
