"""report_agrees.py AUTOPROF TRACES: compares the JSON report of each trace with expected.json."""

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


for name, answers in json.loads((folder / "expected.json").read_text())["traces"].items():
    plain = answers["plain"]
    command = [autoprof, "report", "--format", "json", "--row-limit", "1", folder / name]
    (trace,) = json.loads(subprocess.check_output(command))["traces"]

    assert trace["rank"] == (plain["rank"] or 0)
    assert_rows(name, trace["steps"], plain["steps"])
    assert_rows(name, trace["kernels"][:5], plain["top_kernels"])
    assert_same(name, trace["gpu"], plain["gpu_timeline"])
    for category in ["cpu_op", "user_annotation"]:
        rows = [row for row in trace["ranges"] if row["category"] == category][:5]
        totals = [{**row, "total_us": row["cpu_total_us"]} for row in rows]
        assert_rows(name, totals, plain[f"top_{category}s"])

    kernels = {"count": plain["kernel_count"], "total_us": plain["kernel_total_us"]}
    tables = {"kernels": kernels, "copies": plain["memcpy"], "fills": plain["memset"]}
    for table, wanted in tables.items():
        assert_same(name, {key: sum(row[key] for row in trace[table]) for key in wanted}, wanted)
    if peak := plain["memory_events"]["gpu_peak_total_allocated"]:
        assert trace["memory"][-1]["peak_bytes"] == peak
    print("agrees:", name)
