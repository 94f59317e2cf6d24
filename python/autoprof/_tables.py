"""`autoprof.load`: the command's report and events, as tables."""

import html
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from . import _command
from ._options import get_option
from ._table import Row, Table, table_of

PathName = str | os.PathLike[str]

# With the columns that each has even when it is empty, as DuckDB takes no table without any.
_OF_THE_JOB = {"findings": ("kind", "text"), "stragglers": ("rank", "range"), "unread": ("file",)}
# A list inside each row of a table makes a table too: its name, its key and the rows' own key.
_INNER = {
    "memory": ("peak_holders", "peak_holders", "space"),
    "collectives": ("collective_sizes", "sizes", "name"),
}
_PROCESS_COLUMNS = ("process", "rank")
_EVENT_COLUMNS = (
    *("id", "parent", "rank", "pid", "tid", "name", "category", "step_kind", "step"),
    *("start_ns", "dur_us", "self_us", "device", "stream", "bytes", "shapes", "value"),
)


def _rows_by_table(report: Mapping[str, Any]) -> dict[str, list[Row]]:
    tables: dict[str, list[Row]] = {"processes": [], "groups": []}
    tables.update({name: [] for name, _, _ in _INNER.values()})
    for index, process in enumerate(report["traces"]):
        identity = {"process": index, "rank": process["rank"]}
        own = dict(identity)
        for key, value in process.items():
            if not isinstance(value, list) or key in ("files", "notes"):
                own[key] = value
            else:
                tables.setdefault(key, []).extend({**identity, **row} for row in value)
        tables["processes"].append(own)
    for outer, (name, key, link) in _INNER.items():
        for row in tables.get(outer, []):
            shared = {column: row[column] for column in (*_PROCESS_COLUMNS, link)}
            tables[name] += [{**shared, **inner} for inner in row.get(key, [])]
        tables[outer] = [{k: v for k, v in row.items() if k != key} for row in tables[outer]]
    # The job's findings include those of its processes.
    return tables | {name: report[name] for name in _OF_THE_JOB}


class Tables(Mapping[str, Table]):
    """What `autoprof.load` returns. Each table is an item and an attribute."""

    def __init__(self, paths: list[Path], flags: dict[str, object]) -> None:
        report = json.loads(_command.output("report", paths, {**flags, "format": "json"}))
        # A folder may have gained windows by the time that the events are read.
        self._files = [Path(file) for process in report["traces"] for file in process["files"]]
        self._flags = flags
        self._tables = {
            name: table_of(rows, _OF_THE_JOB.get(name, _PROCESS_COLUMNS))
            for name, rows in _rows_by_table(report).items()
        }

    @cached_property
    def events(self) -> Table:
        """Every range, step, mark, counter and piece of GPU work. It is read on first use."""
        lines = _command.lines("report", self._files, {"format": "events"})
        table = table_of(map(json.loads, lines), _EVENT_COLUMNS)
        # They come as they end. In the order of their ids, `parent` is the number of a row.
        order = sorted(range(len(table)), key=table["id"].__getitem__)
        for name, column in table.columns.items():
            table.columns[name] = [column[index] for index in order]
        return table

    def html(self) -> str:
        """The HTML report, as a whole page."""
        flags = {**self._flags, "group_by": None, "format": "html"}
        return _command.output("report", self._files, flags)

    def __getitem__(self, name: str) -> Table:
        return self.events if name == "events" else self._tables[name]

    def __getattr__(self, name: str) -> Table:
        tables: dict[str, Table] = self.__dict__.get("_tables", {})
        if name not in tables:
            raise AttributeError(f"there is no table {name!r}; choose among {[*tables, 'events']}")
        return tables[name]

    def __contains__(self, name: object) -> bool:
        return name == "events" or name in self._tables

    def __iter__(self) -> Iterator[str]:
        return iter([*self._tables, "events"])

    def __len__(self) -> int:
        return len(self._tables) + 1

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._tables]

    def __repr__(self) -> str:
        filled = [name for name, table in self._tables.items() if table]
        return f"<autoprof.Tables: {', '.join(filled)}, events>"

    def _repr_html_(self) -> str:
        return framed(self.html())


def framed(page: str) -> str:
    """For a notebook. The frame keeps the page's scripts and styles apart from the notebook's."""
    return (
        '<iframe title="autoprof report" sandbox="allow-scripts" '
        f'style="width: 100%; height: 720px; border: 0" srcdoc="{html.escape(page)}"></iframe>'
    )


def load(path: PathName | Iterable[PathName] | None = None, **flags: object) -> Tables:
    """Reads traces, dumps or folders of them, as `autoprof report` does, and takes its flags.

    With no path it reads the newest capture. Raises ValueError if nothing can be read.
    """
    if path is None:
        path = os.path.expanduser(get_option("dir"))
    paths = [path] if isinstance(path, str | os.PathLike) else list(path)
    if not paths:
        raise ValueError("the list of paths is empty; name a trace, or a folder of traces")
    return Tables([Path(each) for each in paths], flags)
