"""report_agrees.py AUTOPROF TRACES: compares the JSON report of each trace with expected.json."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

autoprof, folder = sys.argv[1], Path(sys.argv[2])


def assert_same(what, got, wanted, tolerance=0.01):
    for key, value in wanted.items():
        is_number = isinstance(value, int | float)
        same = abs(got[key] - value) <= tolerance if is_number else got[key] == value
        assert same, f"{what}: {key} is {got[key]}, not {value}"


def assert_rows(what, got, wanted):
    for row, wanted_row in zip(got, wanted, strict=True):
        assert_same(what, row, wanted_row)


def nested_time(events, name):
    """Of the calls inside another of their name. expected.json counts it again, and we do not."""
    calls = [e for e in events if e.get("name") == name and e["cat"] != "gpu_user_annotation"]
    total, ends = 0, {}
    for call in sorted(calls, key=lambda e: (e["ts"], -e["dur"])):
        if call["ts"] < ends.get(call["tid"], 0):
            total += call["dur"]
        else:
            ends[call["tid"]] = call["ts"] + call["dur"]
    return total


for name, answers in json.loads((folder / "expected.json").read_text())["traces"].items():
    plain = answers["plain"]
    command = [autoprof, "report", "--format", "json", "--row-limit", "1", folder / name]
    (trace,) = json.loads(subprocess.check_output(command))["traces"]

    assert trace["rank"] == (plain["rank"] or 0)
    assert_rows(name, trace["steps"], plain["steps"])
    assert_rows(name, trace["kernels"][:5], plain["top_kernels"])
    assert_same(name, trace["gpu"], plain["gpu_timeline"])
    events = json.loads(gzip.decompress((folder / name).read_bytes()))["traceEvents"]
    for category in ["cpu_op", "user_annotation"]:
        rows = {row["name"]: row for row in trace["ranges"] if row["category"] == category}
        wanted_rows = plain[f"top_{category}s"]
        for wanted in wanted_rows:
            row = rows.pop(wanted["name"])
            total = row["cpu_total_us"] + nested_time(events, row["name"])
            assert_same(name, {**row, "total_us": total}, wanted)
        assert all(row["cpu_total_us"] <= wanted_rows[-1]["total_us"] for row in rows.values())

    kernels = {"count": plain["kernel_count"], "total_us": plain["kernel_total_us"]}
    tables = {"kernels": kernels, "copies": plain["memcpy"], "fills": plain["memset"]}
    for table, wanted in tables.items():
        assert_same(name, {key: sum(row[key] for row in trace[table]) for key in wanted}, wanted)
    if peak := plain["memory_events"]["gpu_peak_total_allocated"]:
        assert trace["memory"][-1]["peak_bytes"] == peak
    print("agrees:", name)
