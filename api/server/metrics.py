"""Prometheus metrics, within what the caller may see."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import get_args

from prometheus_client import Histogram, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily

from momentsearch.archive import Archive
from momentsearch.core.files import printable
from momentsearch.status import Status
from momentsearch.store.videos import State


class Metrics:
    def __init__(self) -> None:
        self.searches = Histogram("momentsearch_search_seconds", "Searches over HTTP.", registry=None)

    def text(self, archive: Archive) -> bytes:
        return generate_latest(_Scrape([*self.searches.collect(), *_gauges(archive.status(videos=False))]))


@dataclass
class _Scrape:
    metrics: list[Metric]

    def collect(self) -> list[Metric]:
        return self.metrics


def _gauge(name: str, meaning: str, values: float | dict[str, float], label: str = "") -> Metric:
    if not isinstance(values, dict):
        return GaugeMetricFamily(f"momentsearch_{name}", meaning, values)
    gauge = GaugeMetricFamily(f"momentsearch_{name}", meaning, labels=[label])
    for key, value in values.items():
        gauge.add_metric([printable(key)], value)
    return gauge


def _gauges(status: Status) -> Iterator[Metric]:
    yield _gauge(
        "videos", "Videos by state.", {state: status.counts.get(state, 0) for state in get_args(State)}, "state"
    )
    yield _gauge("footage_seconds", "Searchable footage.", status.footage_s)
    yield _gauge("folders_offline", "Folders that cannot be read.", sum(bool(own.offline) for own in status.folders))
    if run := status.last_run:
        outcomes = {
            name: float(name == run.outcome) for name in ("running", "done", "partial", "failed", "interrupted")
        }
        yield _gauge("last_run_outcome", "1 for how the last run ended.", outcomes, "outcome")
        yield _gauge("last_run_start_time_seconds", "When it began.", datetime.fromisoformat(run.started).timestamp())
    if night := status.last_night:
        yield _gauge(
            "last_night_start_time_seconds", "When it began.", datetime.fromisoformat(night.started).timestamp()
        )
        yield _gauge(
            "last_night_ok", "0 unless it is running, or was done in full.", night.outcome in ("running", "done")
        )
    yield _gauge(
        "camera_quiet",
        "1 for each that has stopped producing files.",
        dict.fromkeys(status.quiet_cameras, 1.0),
        "camera",
    )
    yield _gauge("problems", "How many things someone should look at.", len(status.problems))
