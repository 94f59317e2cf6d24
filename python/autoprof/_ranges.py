"""Named stretches of time."""

import functools
from contextlib import nullcontext
from typing import Any, overload

from . import _native
from ._decorators import Function, decorate, name_of
from ._native import range_enter, range_exit
from ._tracing import is_traced


class Range:
    """What `autoprof.range` returns. It may be kept, and entered again or from several threads."""

    __slots__ = ("_spans", "name")
    _spans: dict[object, list[int]]

    def __init__(self, name: str) -> None:
        self.name = name

    def __enter__(self) -> None:
        if not is_traced():
            range_enter(self, self.name)

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if not is_traced():
            range_exit(self)

    async def __aenter__(self) -> None:
        # Other tasks run on the thread meanwhile, so it gets a row of its own.
        if not hasattr(self, "_spans"):
            self._spans = {}
        self._spans.setdefault(_current_task(), []).append(_native.span_begin(self.name))

    async def __aexit__(self, kind: object, error: object, traceback: object) -> None:
        task = _current_task()
        if task not in self._spans:
            # An asynchronous generator has been handed to another task.
            task = next(iter(self._spans))
        _native.span_end(self._spans[task].pop())
        if not self._spans[task]:
            del self._spans[task]

    def __call__(self, function: Function) -> Function:
        return decorate(function, functools.partial(range, self.name))

    def __reduce__(self) -> tuple[object, ...]:
        return Range, (self.name,)


def _current_task() -> object:
    # It takes long to import, and most programs never get here.
    import asyncio

    try:
        return asyncio.current_task()
    except RuntimeError:
        return None


@overload
def range(name: str) -> Range: ...
@overload
def range(name: Function) -> Function: ...
def range(name: Any) -> Any:
    """A range, as a scope or a decorator. A bare `@autoprof.range` takes the function's name."""
    if not isinstance(name, str):
        if not callable(name) and not isinstance(name, classmethod):
            raise TypeError(f"a range's name must be a str, not {name!r}")
        return Range(name_of(name))(name)
    # Dynamo can resume inside this scope after a graph break, as it cannot in a class of ours.
    return nullcontext() if is_traced() else Range(name)


def range_push(name: str) -> None:
    """Begins a range that `range_pop` ends on the same thread."""
    if not is_traced():
        _native.range_push(name)


def range_pop(name: str | None = None) -> None:
    """Ends the thread's innermost range, or the innermost of this name."""
    if is_traced():
        return
    if name is None:
        _native.range_pop()
    else:
        _native.range_pop_named(name)
