import pytest
from hypothesis import given
from hypothesis import strategies as st

from momentsearch.core.spans import Span, clock_face, joined

spans = st.builds(lambda start, length: Span(start, start + length), st.integers(0, 60), st.integers(1, 30))


def seconds_in(some):
    return {second for span in some for second in range(span.start_s, span.end_s)}


@given(spans, spans)
def test_overlap_agrees_with_counting_seconds(first, second):
    shared = seconds_in([first]) & seconds_in([second])
    assert first.iou(second) == pytest.approx(len(shared) / len(seconds_in([first, second])))


@given(st.lists(spans))
def test_joined_spans_cover_the_same_seconds_without_touching(some):
    union = joined(some)
    assert seconds_in(union) == seconds_in(some)
    assert all(before.end_s < after.start_s for before, after in zip(union, union[1:], strict=False))


@pytest.mark.parametrize("ends", [(2, 2), (3, 1), (0, float("nan")), (0, float("inf"))])
def test_a_span_must_have_a_length(ends):
    with pytest.raises(ValueError, match="must end after"):
        Span(*ends)


def test_clock_face_carries_its_rounding():
    assert [clock_face(seconds) for seconds in (0, 59.97, 3725.5)] == ["0:00.0", "1:00.0", "1:02:05.5"]
