"""Marks, counters, and what describes the thread's innermost open range."""

from . import _native
from ._tracing import is_traced


def is_recording() -> bool:
    """Whether ranges are being recorded, so that a costly name or value can be skipped."""
    return not is_traced() and _native.is_recording()


def mark(name: str) -> None:
    """Records an instant."""
    if not is_traced():
        _native.mark(name)


def counter(name: str, value: float) -> None:
    """Records a point of a graph over time."""
    if not is_traced() and _native.is_recording():
        _native.counter(name, value)


def arg(name: str, value: object) -> None:
    """Describes this call of the innermost range. All but an int or a float is stored as text."""
    if not is_traced() and _native.is_recording():
        _native.arg(name, value)


def metric(name: str, amount: float) -> None:
    """Adds to a column that tables sum. "flops" and "bytes" give rates."""
    if not is_traced() and _native.is_recording():
        _native.metric(name, amount)


def flow_begin(id: int) -> None:
    """Starts an arrow to the range, on any thread, that next ends the same id."""
    if not is_traced():
        _native.flow_begin(id)


def flow_end(id: int) -> None:
    """Ends the arrow that `flow_begin` started."""
    if not is_traced():
        _native.flow_end(id)
