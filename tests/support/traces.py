"""Loads traces more strictly than any viewer does, and builds the tree of each row.

for trace in traces.load_all(folder):
    steps = trace.row("main").roots
    calls = trace.slices("forward")
"""

import gzip
import json
import re
from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from pathlib import Path

GPU_CATEGORIES = {"kernel", "gpu_memcpy", "gpu_memset", "gpu_user_annotation", "cuda_sync"}


class TraceError(Exception):
    """The file is not a trace that every consumer would load."""


@dataclass
class Slice:
    """A complete event, or an instant one with no duration. Times are exact microseconds."""

    event: dict
    position: int  # in the file
    children: list = field(default_factory=list)

    def __post_init__(self):
        self.name = self.event["name"]
        self.category = self.event.get("cat", "")
        self.args = self.event.get("args", {})
        self.is_mark = self.event["ph"] != "X"
        self.start = self.event["ts"]
        self.duration = self.event.get("dur", 0)
        self.end = self.start + self.duration

    def walk(self):
        """This slice and all below it, parents first."""
        pending = [self]
        while pending:
            current = pending.pop()
            yield current
            pending.extend(reversed(current.children))


@dataclass
class Row:
    """A thread or a GPU stream."""

    pid: int
    tid: int
    name: str
    roots: list

    def walk(self):
        for root in self.roots:
            yield from root.walk()


class Trace:
    def __init__(self, path):
        self.path = Path(path)
        self.json = _parse(self.path)
        self.events = self.json["traceEvents"]
        self.info = self.json.get("autoprof", {})
        self.lost = {cause: count for cause, count in self.info.get("lost", {}).items() if count}
        # A busy machine may starve the thread that reads samples, whatever is being tested.
        self.lost.pop("cpu_records_dropped", None)
        for event in self.events:
            _check_event(event)

    @cached_property
    def rows(self):
        """The main thread, the other threads by name, then the GPU's rows. Checks the nesting."""
        names = {
            (event["pid"], event["tid"]): event["args"]["name"]
            for event in self.events
            if event["ph"] == "M" and event["name"] == "thread_name"
        }
        slices = defaultdict(list)
        for position, event in enumerate(self.events):
            if event["ph"] in ("X", "i", "I"):
                slices[event["pid"], event["tid"]].append(Slice(event, position))
        rows = [Row(*key, names.get(key, ""), _nest(found)) for key, found in slices.items()]
        return sorted(rows, key=_row_order)

    def row(self, name):
        """The one row with this thread name."""
        found = [row for row in self.rows if row.name == name]
        if len(found) != 1:
            raise TraceError(f"{len(found)} rows are named {name!r}: {[r.name for r in self.rows]}")
        return found[0]

    def slices(self, name=None, category=None):
        """The slices of all rows that have this name and category, row by row in time order."""
        return [
            found
            for row in self.rows
            for found in row.walk()
            if name in (None, found.name) and category in (None, found.category)
        ]

    @cached_property
    def counters(self):
        """The values of each counter, in time order."""
        values = defaultdict(list)
        for event in sorted((e for e in self.events if e["ph"] == "C"), key=lambda e: e["ts"]):
            values[event["name"]].extend(event["args"].values())
        return dict(values)


def find(path):
    """The file itself, or the traces anywhere under a folder, in natural order."""
    path = Path(path)
    if path.is_file():
        return [path]
    found = [*path.rglob("*.pt.trace.json.gz"), *path.rglob("*.pt.trace.json")]
    return sorted(found, key=lambda file: [_natural(part) for part in file.parts])


def load_all(path):
    return [Trace(file) for file in find(path)]


def load(path):
    """The only trace under the path."""
    files = find(path)
    if len(files) != 1:
        raise TraceError(f"expected one trace under {path}, found {len(files)}")
    return Trace(files[0])


def _natural(text):
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", text))]


def _row_order(row):
    on_gpu = row.roots[0].category in GPU_CATEGORIES
    if on_gpu:
        return (2, _natural(f"{row.pid} {row.tid}"), 0)
    return (0 if row.tid == row.pid else 1, _natural(row.name), row.roots[0].start)


def _reject_constant(name):
    raise TraceError(f"{name} is not JSON")


def _unique_keys(pairs):
    result = dict(pairs)
    if len(result) != len(pairs):
        raise TraceError(f"a key is repeated among {[key for key, _ in pairs]}")
    return result


def _parse(path):
    try:
        data = path.read_bytes()
        text = (gzip.decompress(data) if path.suffix == ".gz" else data).decode("utf-8")
        top = json.loads(
            text,
            parse_float=Decimal,
            parse_constant=_reject_constant,
            object_pairs_hook=_unique_keys,
        )
    except (OSError, EOFError, ValueError) as error:
        raise TraceError(str(error)) from error
    if not isinstance(top, dict) or not isinstance(top.get("traceEvents"), list):
        raise TraceError("the top level is not an object with traceEvents")
    return top


def _check_event(event):
    required = {"X": ("cat", "pid", "tid", "ts", "dur"), "M": ("pid", "args")}
    for key in ("ph", "name", *required.get(event.get("ph"), ("pid", "ts"))):
        if key not in event:
            raise TraceError(f"an event has no {key}: {event}")
    if event.get("dur", 0) < 0:
        raise TraceError(f"an event has a negative duration: {event}")


def _begins_inside(child, parent):
    # Events are written as they end, which places an empty one at the very end of another.
    if child.start == parent.end:
        return child.duration == 0 and child.position < parent.position
    return child.start < parent.end


def _nest(slices):
    def parents_first(one):
        tie = -one.position if one.duration else one.position
        return (one.start, -one.duration, one.category != "gpu_user_annotation", tie)

    roots, stack = [], []
    for current in sorted(slices, key=parents_first):
        while stack and not _begins_inside(current, stack[-1]):
            stack.pop()
        if stack and current.end > stack[-1].end:
            raise TraceError(f"slices overlap without nesting: {stack[-1].event}, {current.event}")
        (stack[-1].children if stack else roots).append(current)
        stack.append(current)
    return roots
