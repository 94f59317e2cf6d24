"""Fails unless the folder holds two runs, each with one window of ranks 0 and 1."""

import sys
from pathlib import Path

runs = [
    sorted((trace.parent.name, trace.name.split(".")[0]) for trace in run.rglob("*.json.gz"))
    for run in Path(sys.argv[1]).iterdir()
]
assert runs == [[("loop-train-1", "rank0"), ("loop-train-1", "rank1")]] * 2, runs
