"""A query as vectors, with what is needed to score samples against it."""

from dataclasses import dataclass

from momentsearch.core.arrays import Floats


@dataclass(frozen=True, slots=True)
class Query:
    vector: Floats
    background: Floats
    temperature: float
