"""framesieve 0.2.0 with its speech and OCR on: peer_lectures.py SET --results FILE. Run it with the peer's Python.

Each model is loaded once, outside the timing. It searches one video at a time, so the videos' hits are pooled by score
within each source, and the sources are then merged by its own rule. Its results are instants, written as 15 s.
"""

import argparse
import json
import statistics
import time
from functools import cache
from pathlib import Path

import transformers
from framesieve import api, audio, encoders, ocr, timedtext

arguments = argparse.ArgumentParser(description=__doc__)
arguments.add_argument("set", type=Path)
arguments.add_argument("--results", type=Path, required=True)
arguments.add_argument("--text-model", default=timedtext.DEFAULT_TEXT_ENCODER)
options = arguments.parse_args()

encoders.SIGLIP_MODELS["siglip2-base-224"]["revision"] = "main"
picture_model, text_model, reader = encoders.SiglipEncoder(), timedtext.TextEncoder(options.text_model), ocr._engine()
encoders.SiglipEncoder, timedtext.TextEncoder = lambda *_, **__: picture_model, lambda *_, **__: text_model
ocr._engine, loading_s = lambda: reader, 0.0
pipeline = transformers.pipeline


@cache
def loaded_once(*given, **named):
    global loading_s
    started = time.perf_counter()
    made = pipeline(*given, **named)
    loading_s += time.perf_counter() - started
    return made


transformers.pipeline = loaded_once
indexes, failed, started = {}, [], time.perf_counter()
for video in sorted((options.set / "videos").iterdir()):
    try:
        indexes[video.name] = api.index(str(video), audio=True, ocr=True)
    except Exception:  # it has no index for sound alone, but by now has saved the transcript
        failed.append(video.name)
index_s = time.perf_counter() - started - loading_s
spoken = {
    name: timedtext.TimedTextIndex.load(audio.speech_path_for(str(options.set / "videos" / name))) for name in failed
}

APART_S, results, search_ms = 1e6, [], []
names = [*indexes, *spoken]
for line in (options.set / "queries.jsonl").read_text().splitlines():
    query, started, by_source = json.loads(line)["query"], time.perf_counter(), {}
    for name, index in indexes.items():
        for source in index.sources:
            hits = [(hit.score, hit.time) for hit in index.search(query, k=10, source=source)]
            by_source.setdefault(source, []).extend((score, names.index(name) * APART_S + at) for score, at in hits)
    for name, index in spoken.items():
        scores = index.emb @ text_model.encode([query], query=True)[0]
        by_source["speech"] += [
            (s, names.index(name) * APART_S + g.start) for s, g in zip(scores, index.segments, strict=True)
        ]
    rankings = [
        [api.Hit(time=at, score=score, source=source) for score, at in sorted(hits, reverse=True)[:10]]
        for source, hits in by_source.items()
    ]
    places = [divmod(hit.time, APART_S) for hit in api.VideoIndex._merge(rankings, 10, 10.0)]
    search_ms.append(1000 * (time.perf_counter() - started))
    moments = [{"video": names[int(number)], "start_s": at - 7.5, "end_s": at + 7.5} for number, at in places]
    results.append({"query": query, "moments": moments})
options.results.write_text("".join(json.dumps(result) + "\n" for result in results))
print(json.dumps({"index_s": round(index_s, 1), "search_ms": round(statistics.median(search_ms), 1), "failed": failed}))
