"""Recall at n for an IoU, and mean IoU."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from momentsearch.core.spans import Span

Located = tuple[object, Span]
"""A video, by any name, and a span in it."""

RANKS = 1, 5
THRESHOLDS = 0.3, 0.5, 0.7


@dataclass(frozen=True, slots=True)
class Truth:
    moments: Sequence[Located]
    by_annotators: bool = False
    """The moments are several people's answers, as in DiDeMo, and not several places where it happens."""

    def overlap(self, found: Located) -> float:
        """The best overlap with any moment; with annotators, the mean over the three who agree with it most."""
        overlaps = sorted(span.iou(found[1]) if video == found[0] else 0.0 for video, span in self.moments)
        return float(np.mean(overlaps[-3:])) if self.by_annotators else overlaps[-1]


def measure(truths: Sequence[Truth], ranked: Sequence[Sequence[Located]]) -> dict[str, float]:
    """Percentages over the queries, each with its answers best first."""
    overlaps = [
        [truth.overlap(one) for one in found[: max(RANKS)]] for truth, found in zip(truths, ranked, strict=True)
    ]
    table = {
        f"R@{n}/{least}": np.mean([max(row[:n], default=0) >= least for row in overlaps])
        for n in RANKS
        for least in THRESHOLDS
    }
    table["mIoU"] = np.mean([row[0] if row else 0 for row in overlaps])
    return {name: round(100 * float(value), 2) for name, value in table.items()}
