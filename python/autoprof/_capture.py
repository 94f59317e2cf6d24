"""A window that the program opens and closes."""

import atexit
from pathlib import Path
from typing import Any, overload

from . import _native
from ._attach import attach
from ._calls import enter_scope, leave_scope
from ._decorators import Function, decorate, name_of
from ._omissions import note_omissions
from ._options import split_metadata
from ._recording import Recording


class Capture(Recording):
    """What `autoprof.capture` returns. Each use adds a window to its files."""

    def __init__(self, name: str | None, enabled: bool, options: dict[str, object]) -> None:
        self.name = name
        self.enabled = enabled
        self._options = options
        self._handle: _native.CaptureHandle | None = None
        self._windows: list[list[Path]] = []

    def start(self) -> None:
        """Opens the window. Raises ValueError for a wrong option."""
        if self in _open:
            raise RuntimeError("this capture is open already; stop it first, or make another")
        if self.enabled:
            attach()
            options, metadata = split_metadata(self._options)
            note_omissions(options)
            enter_scope(self, series=self.name or "capture")
            try:
                self._handle = _native.capture_begin(self.name or "capture", options, metadata)
            except BaseException:
                leave_scope(self)
                raise
        _open.add(self)

    def stop(self) -> None:
        """Closes the window if it is open, and waits for its files."""
        handle, self._handle = self._handle, None
        _open.discard(self)
        try:
            if handle is not None and (files := _native.capture_end(handle)):
                self._windows.append([Path(file) for file in files])
        finally:
            leave_scope(self)

    def __enter__(self) -> "Capture":
        self.start()
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.stop()

    async def __aenter__(self) -> "Capture":
        return self.__enter__()

    async def __aexit__(self, kind: object, error: object, traceback: object) -> None:
        self.stop()

    def __call__(self, function: Function) -> Function:
        name = self.name or name_of(function)

        def one_call() -> Capture:
            call = Capture(name, self.enabled, self._options)
            call._windows = self._windows
            return call

        return decorate(function, one_call, spans_yields=True)

    def _saved_windows(self) -> list[list[Path]]:
        return self._windows


# A capture stays open even if the program keeps no reference to it.
_open: set[Capture] = set()


@atexit.register
def _stop_at_exit() -> None:
    # Later the interpreter frees the tensors that a memory snapshot is meant to show.
    for each in list(_open):
        each.stop()


@overload
def capture(name: str | None = None, /, *, enabled: bool = True, **options: object) -> Capture: ...
@overload
def capture(name: Function, /) -> Function: ...
def capture(name: Any = None, /, *, enabled: bool = True, **options: object) -> Any:
    """Records a scope, or each call of a function, whatever the steps and schedules are.

    The options are those of window scope, such as `dir`, `activities` and `shapes`.
    """
    if callable(name):
        return Capture(None, enabled, options)(name)
    return Capture(name, enabled, options)
