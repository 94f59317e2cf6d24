"""What `on_trace_ready` gets in place of a torch.profiler.profile."""

import gzip
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import _command


@dataclass(frozen=True)
class _Averages:
    path: Path
    group_by_shape: bool

    def table(self, sort_by: str | None = None, row_limit: int | None = None) -> str:
        flags = {"sort_by": sort_by, "row_limit": row_limit, "group_by_shape": self.group_by_shape}
        return _command.output("report", [self.path], flags)


@dataclass(frozen=True)
class SavedWindow(os.PathLike[str]):
    """The path of a trace, with the methods that handlers for torch.profiler mostly call."""

    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    def export_chrome_trace(self, path: str | Path, **_ways_to_write: object) -> None:
        if not self.path.name.endswith(".json.gz"):
            raise ValueError(f"no trace was saved for {path}; leave out export_to_chrome=False")
        opener = open if os.fspath(path).endswith(".gz") else gzip.open
        with opener(self.path, "rb") as source, open(path, "wb") as copy:
            shutil.copyfileobj(source, copy)

    def key_averages(self, group_by_input_shape: bool = False) -> _Averages:
        return _Averages(self.path, group_by_input_shape)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(
            f"on_trace_ready gets a saved window, which has no {name!r}; it has path, "
            "export_chrome_trace and key_averages().table, and autoprof.load reads it"
        )


@dataclass(frozen=True)
class WindowHandler:
    handler: Callable[[SavedWindow], object]

    def __call__(self, path: Path) -> None:
        self.handler(SavedWindow(path))
