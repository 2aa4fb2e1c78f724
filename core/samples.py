"""Samples: the embedded frames and regions of one content."""

from dataclasses import dataclass

import numpy as np

from momentsearch.core.arrays import Floats, Records

CHUNK_S = 600.0
"""No sample crosses a multiple of this, so that a run can resume there."""

WHOLE_PICTURE = -1
"""As a track number. Those of followed regions count up from 0, and those of tiles down from -2."""
WHOLE_BOX = (0.0, 0.0, 1.0, 1.0)

SAMPLE = np.dtype(
    [
        ("start_s", "f8"),  # the stretch that the sample stands for
        ("end_s", "f8"),
        ("time_s", "f8"),  # the frame that was embedded
        ("box", "f4", 4),
        ("track", "i4"),
        ("activity", "f4"),  # the mean share of the picture that is changing
    ]
)


@dataclass(frozen=True, slots=True)
class Samples:
    records: Records
    vectors: Floats

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, rows: np.ndarray | slice) -> "Samples":
        return Samples(self.records[rows], self.vectors[rows])

    @staticmethod
    def join(parts: list["Samples"]) -> "Samples":
        return Samples(np.concatenate([p.records for p in parts]), np.concatenate([p.vectors for p in parts]))
