"""Whisper, through faster-whisper."""

import logging
from functools import cached_property
from typing import Any

import numpy as np

from momentsearch.core.arrays import Floats
from momentsearch.core.errors import first_line
from momentsearch.core.places import model_cache
from momentsearch.core.transcripts import Line
from momentsearch.encoders import hub
from momentsearch.encoders.preparing import loading, prepared
from momentsearch.encoders.runtimes import core_count

log = logging.getLogger(__name__)

RATE = 16_000
_SILENCE = 1e-3
_WINDOW_S = 30
_STEADY = 2.0  # times by which the loudest tenths of a second outdo the quiet ones; a voice does so far more


class Transcriber:
    """The model is fetched and loaded only once a voice is heard."""

    def __init__(self, name: str, device: str) -> None:
        self._name, self._device = name, device

    def words(self, samples: Floats, start_s: float) -> list[Line]:
        """Each word in mono samples at RATE, whose first lies at start_s."""
        if not _may_hold_a_voice(samples):
            return []
        with loading():
            from faster_whisper import vad
            from faster_whisper.transcribe import restore_speech_timestamps

        options = vad.VadOptions(
            min_speech_duration_ms=250, min_silence_duration_ms=300, max_speech_duration_s=_WINDOW_S - 1
        )
        if not (voiced := vad.get_speech_timestamps(samples, options)):
            return []
        windows = [window for window in vad.collect_chunks(samples, voiced, max_duration=_WINDOW_S)[0] if len(window)]
        edges_s = np.cumsum([0, *map(len, windows)]) / RATE
        segments, _ = self._pipeline.transcribe(
            np.concatenate(windows),
            clip_timestamps=[{"start": start, "end": end} for start, end in zip(edges_s, edges_s[1:], strict=False)],
            # With a language named, each window's own is detected from the pass that transcribes it, at no cost.
            language="en",
            multilingual=self._pipeline.model.model.is_multilingual,
            beam_size=1,
            max_new_tokens=224,
            word_timestamps=True,
        )
        return [
            Line(round(start_s + word.start, 3), round(start_s + max(word.end, word.start + 0.01), 3), text)
            for segment in restore_speech_timestamps(segments, voiced, RATE)
            if segment.avg_logprob > -1
            # Whisper can get stuck and repeat itself, and then has no time left for the repeats.
            for word in segment.words
            if (text := word.word.strip()) and (word.end > word.start or segment.compression_ratio < 2.4)
        ]

    @cached_property
    @loading()
    def _pipeline(self) -> Any:
        from faster_whisper import BatchedInferencePipeline, WhisperModel

        folder = hub.locate(self._name, "words.speech_model")
        if not (folder / "model.bin").exists():
            command = "ctranslate2.converters.transformers", "--quantization", "float16", "--model", folder
            files = "--copy_files", "tokenizer.json", "preprocessor_config.json", "--output_dir"
            target = model_cache() / f"whisper-{hub.identity(folder)}"
            folder = prepared(target, self._name, "words.speech_model", *command, *files)
        if self._device == "cuda":
            try:
                model = WhisperModel(str(folder), "cuda", compute_type="float16")
                model.detect_language(np.zeros(RATE, np.float32))  # CUDA's libraries are looked for only now
                return BatchedInferencePipeline(model)
            except (RuntimeError, ValueError) as error:
                log.warning("Whisper cannot use the GPU (%s), and runs on the CPU.", first_line(error))
        return BatchedInferencePipeline(WhisperModel(str(folder), "cpu", compute_type="int8", cpu_threads=core_count()))


def _may_hold_a_voice(samples: Floats) -> bool:
    """Silence and a steady hum are told apart from a voice without any model."""
    tenths = samples[: len(samples) // (RATE // 10) * (RATE // 10)].reshape(-1, RATE // 10)
    levels = np.diff(tenths).std(1)  # the difference takes out the rumble, under which a voice could hide
    levels = levels[np.abs(tenths).max(1, initial=0) > 0]
    return bool(len(levels) and np.abs(samples).max() > _SILENCE and levels.max() > _STEADY * np.quantile(levels, 0.1))
