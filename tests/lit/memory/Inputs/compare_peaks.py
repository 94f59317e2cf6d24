"""Compares heaptrack's folded stacks at the peak with a memory summary."""

import sys
from pathlib import Path

stacks, summary = (Path(name).read_text() for name in sys.argv[1:])
theirs = sum(int(line.split()[-1]) for line in stacks.splitlines())
table = summary.split("Live at the peak of host")[1].split("\n\n")[0]
ours = sum(int(row.split()[-1]) for row in table.splitlines()[1:])
print(f"heaptrack {theirs}, autoprof {ours}")
# The loader's thread may be some batches ahead in one run and not in the other.
assert abs(ours - theirs) <= 0.03 * theirs
