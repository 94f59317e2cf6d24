"""Steps and their counters. Each kind of step counts by itself."""

import contextlib
import functools
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, overload

from . import _native
from ._decorators import Function, decorate


class _Entry:
    """One pass through a step's scope. Its token is 0 if it is only a part of another's step."""

    __slots__ = ("is_open", "step", "token")

    def __init__(self, step: "Step", token: int) -> None:
        self.step = step
        self.token = token
        self.is_open = True


# Each thread and each task has its own, so their steps may overlap.
_entries: ContextVar[tuple[_Entry, ...]] = ContextVar("autoprof.steps", default=())


class Step:
    """What `autoprof.step` returns. It may be kept, and entered again or from several threads."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self._open: list[_Entry] = []

    def __enter__(self) -> None:
        around = [entry for entry in _entries.get() if entry.is_open]
        is_part = any(entry.step.kind == self.kind for entry in around)
        entry = _Entry(self, 0 if is_part else _native.step_begin(self.kind))
        self._open.append(entry)
        _entries.set((*around, entry))

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        own = [entry for entry in _entries.get() if entry.is_open and entry.step is self]
        # There is none if a generator has been handed to another thread or task.
        entry = own[-1] if own else self._open[0]
        entry.is_open = False
        self._open.remove(entry)
        if entry.token:
            _native.step_end(entry.token)

    async def __aenter__(self) -> None:
        self.__enter__()

    async def __aexit__(self, kind: object, error: object, traceback: object) -> None:
        self.__exit__(kind, error, traceback)

    def __call__(self, function: Function) -> Function:
        return decorate(function, functools.partial(Step, self.kind))


@overload
def step(kind: str = "step") -> Step: ...
@overload
def step(kind: Function) -> Function: ...
def step(kind: Any = "step") -> Any:
    """One step, as a scope or a decorator. Inside another of its kind, it is a part of that one."""
    return Step("step")(kind) if callable(kind) else Step(kind)


def next_step(kind: str = "step") -> None:
    """Ends the step of this kind that the last call began, and begins the next."""
    _native.next_step(kind)


def finish_step(kind: str = "step") -> None:
    """Ends the step that `next_step` began and begins none, as after a loop."""
    _native.finish_step(kind)


def set_step_counter(kind: str, number: int) -> None:
    """Sets the number of the kind's next step, as after loading a checkpoint."""
    _native.set_step_counter(kind, number)


def get_step_counter(kind: str = "step") -> int:
    """The number that the kind's next step gets."""
    return _native.get_step_counter(kind)


@contextlib.contextmanager
def uncounted_steps() -> Iterator[None]:
    """Steps that begin inside this scope, on any thread, do not count."""
    _native.pause_steps()
    try:
        yield
    finally:
        _native.resume_steps()
