"""Cases: named lists of moments, each with its clip, which outlive the footage."""

from momentsearch.cases.keeping import Cases
from momentsearch.cases.records import Case, CaseMoment

__all__ = ["Case", "CaseMoment", "Cases"]
