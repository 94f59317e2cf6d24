"""Compares HolisticTraceAnalysis's temporal breakdown of a window with its summary's GPU line."""

import re
import sys
from pathlib import Path

from hta.trace_analysis import TraceAnalysis

MICROS = {"ns": 1e-3, "us": 1, "ms": 1e3, "s": 1e6}

folder = Path(sys.argv[1])
(summary,) = folder.glob("*.summary.txt")
line = re.search(r"^GPU: span .*", summary.read_text(), re.M)[0]

# By default HTA drops the last step.
analysis = TraceAnalysis(trace_dir=str(folder), include_last_profiler_step=True)
(theirs,) = analysis.get_temporal_breakdown(visualize=False).to_dict("records")

for ours, column in {"span": "kernel", "idle": "idle", "compute": "compute"}.items():
    digits, unit = re.search(rf"{ours} ([\d.]+) (\w+)", line).groups()
    last_digit = MICROS[unit] / 10 ** len(digits.partition(".")[2])
    value, other = float(digits) * MICROS[unit], theirs[f"{column}_time(us)"]
    if abs(value - other) > last_digit:
        sys.exit(f"{ours}: the summary has {value} us, and HTA {other} us")
    print(f"{ours} agrees")

(overlap,) = analysis.get_comm_comp_overlap(visualize=False)["comp_comm_overlap_pctg"]
percent = float(re.search(r"([\d.]+)% overlapped", line)[1])
if abs(percent - overlap) > 0.1:
    sys.exit(f"overlap: the summary has {percent}%, and HTA {overlap}%")
print("overlap agrees")
print("steps", *analysis.t.get_iterations(0))
