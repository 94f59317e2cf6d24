"""Runs `python -m torch.cuda._memory_viz` on each snapshot under a folder, and compares its totals
with ours. All commands share this process, as importing torch takes seconds.
"""

import base64
import contextlib
import gzip
import io
import json
import pickle
import re
import runpy
import sys
from pathlib import Path

from torch.cuda import _memory_viz

UNITS = {"B": 1, "KiB": 2**10, "MiB": 2**20}
SIZE = r"([\d.]+) ?(B|KiB|MiB)"


def memory_viz(*arguments):
    sys.argv[1:] = map(str, arguments)
    with contextlib.redirect_stdout(io.StringIO()) as output:
        runpy.run_path(_memory_viz.__file__, run_name="__main__")
    return output.getvalue()


def totals_in_summary(path):
    """Current and reserved bytes over all devices, to three digits."""
    rows = re.findall(r"^(?:host|pinned|cuda:\d+) +\d.*", path.read_text(), re.M)
    sizes = [[float(n) * UNITS[unit] for n, unit in re.findall(SIZE, row)] for row in rows]
    return sum(row[0] for row in sizes), sum(row[4] for row in sizes)


def current_in_trace(path):
    """The exact current bytes, from each device's last event."""
    events = json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]
    events = sorted((e for e in events if e["name"] == "[memory]"), key=lambda e: e["ts"])
    last = {(e["args"]["Device Type"], e["args"]["Device Id"]): e["args"] for e in events}
    return sum(args["Total Allocated"] for args in last.values())


def check(path):
    stats = memory_viz("stats", path)
    ours = totals_in_summary(path.with_suffix(".txt"))
    for name, expected in zip(("allocated", "reserved"), ours, strict=True):
        number, unit = re.search(rf"^total_{name}: {SIZE}", stats, re.M).groups()
        rounding = 0.05 * UNITS[unit] + 0.005 * expected
        assert abs(float(number) * UNITS[unit] - expected) <= rounding, (name, expected, stats)

    snapshot = pickle.loads(path.read_bytes())
    for trace in path.parent.glob("*.pt.trace.json.gz"):
        active = sum(_memory_viz.calc_active(segment) for segment in snapshot["segments"])
        assert active == current_in_trace(trace), (active, current_in_trace(trace))

    page = path.with_suffix(".html")
    memory_viz("trace_plot", path, "-o", page)
    embedded = re.search(r'"base64": "([^"]+)"', page.read_text())[1]
    assert any(snapshot["device_traces"])
    assert pickle.loads(base64.b64decode(embedded)) == snapshot
    assert "entries" in memory_viz("trace", path)


for path in sorted(Path(sys.argv[1]).rglob("*.memory.pickle"), key=lambda path: path.parent.name):
    check(path)
    print(f"{path.parent.name}: agrees")
