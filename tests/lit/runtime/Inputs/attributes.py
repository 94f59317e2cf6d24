"""Checks what attributes.cpp has left in the current folder."""

import csv
import json
from pathlib import Path

import traces

AWKWARD_NAME = '<b>=1"'


def slice_at(trace, event):
    """The name of the innermost slice in which a flow's end lies."""
    row = next(row for row in trace.rows if (row.pid, row.tid) == (event["pid"], event["tid"]))
    return [found.name for found in row.walk() if found.start < event["ts"] < found.end][-1]


for trace in (traces.load("a"), traces.Trace("merged.json")):
    layers = trace.slices("layer")
    assert [layer.args["arguments"] for layer in layers] == [
        {"step": step, "cut": '"quoted"\n</script>', "scale": 0.25, "loss": "inf"}
        for step in (1, 2, 3)
    ]
    assert all(layer.args["metrics"] == {AWKWARD_NAME: 0.5} for layer in layers)
    assert [call.args["metrics"] for call in trace.slices("matmul")] == [{"flops": 2e9}] * 9
    ends = [event for event in trace.events if event.get("cat") == "flow"]
    assert [(end["ph"], slice_at(trace, end)) for end in ends] == [
        ("i", "layer"),
        ("s", "layer"),
        ("i", "consume"),
        ("f", "consume"),
    ] * 3
    assert len({end["id"] for end in ends if end["ph"] != "i"}) == 3

limits = traces.load("limits")
assert limits.lost == {
    "texts_cut": 2,
    "too_many_attributes": 9,
    "metrics_out_of_range": 1,
    "flow_ends_unpaired": 1,
    "attributes_without_range": 1,
}, limits.lost
arguments = limits.slices("limits")[0].args["arguments"]
assert len(arguments) == 64 and arguments["0 long"] == "x" * 4096
assert arguments["0 split"] == "x" * 4095 and arguments["0 hash"] == 2**64 - 1
rows = json.loads(Path("limits.json").read_text())["traces"][0]["ranges"]
totals = {row["name"]: row.get("metrics") for row in rows}
assert totals["recurse"] == {"visits": 4}, totals
assert totals["limits"] == {"visits": 4, r"m\xfe": 1, r"m\xff": 2}, totals

report = json.loads(Path("report.json").read_text())["traces"][0]
totals = {row["name"]: row.get("metrics") for row in report["ranges"]}
assert totals["layer"] == totals["ProfilerStep*"] == {AWKWARD_NAME: 1.5, "flops": 18e9}
assert totals["matmul"] == {"flops": 18e9} and totals["consume"] is None
assert [step["metrics"]["flops"] for step in report["steps"]] == [6e9] * 3

with open("report.csv", newline="") as file:
    rows = [row for row in csv.DictReader(file) if row["table"] == "metrics"]
amounts = {(row["name"], row["metric"]): float(row["amount"]) for row in rows}
assert amounts["matmul", "flops"] == 18e9 and amounts["layer", AWKWARD_NAME] == 1.5

page = Path("report.html").read_text()
assert "18000000000]" in page and "<b>=1" not in page
