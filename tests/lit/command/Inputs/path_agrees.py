"""path_agrees.py AUTOPROF FOLDER...: compares the GPU's share of the critical path with HTA's."""

import json
import subprocess
import sys
from pathlib import Path

from hta.trace_analysis import TraceAnalysis

MOST_POINTS_APART = 2


def theirs(trace):
    analysis = TraceAnalysis(
        trace_dir=str(trace.parent), trace_files={0: str(trace)}, include_last_profiler_step=True
    )
    steps = len(analysis.t.get_iterations(0))
    annotation, instances = ("ProfilerStep", (0, steps - 1)) if steps else ("", None)
    graph, _ = analysis.critical_path_analysis(rank=0, annotation=annotation, instance_id=instances)
    times = graph.get_critical_path_breakdown().groupby("bound_by").duration.sum()
    on_gpu = times.get("gpu_compute_bound", 0) + times.get("gpu_communication_bound", 0)
    return 100 * on_gpu / times.sum()


def ours(trace):
    command = [sys.argv[1], "report", "--format", "json", trace]
    (report,) = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)[
        "traces"
    ]
    causes = ("gpu_", "communication", "copy")
    on_gpu = sum(part["us"] for part in report["budget"] if part["cause"].startswith(causes))
    return 100 * (on_gpu - report["budget_hidden_us"]) / report["budget_us"]


for folder in map(Path, sys.argv[2:]):
    trace = folder / "rank0.pt.trace.json.gz"
    hta, budget = theirs(trace), ours(trace)
    verdict = "agrees" if abs(hta - budget) <= MOST_POINTS_APART else "differs"
    print(f"{folder.name}: {hta:.1f}% and {budget:.1f}%, {verdict}")
