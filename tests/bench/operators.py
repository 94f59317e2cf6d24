"""The Python package beside torch.profiler, on a training step of many small operators."""

import json
import os
import statistics
import sys
from pathlib import Path

from runner import Contender, centre, print_table, ratio

JOB = Path(__file__).resolve().with_name("operators_job.py")
THEIRS, OURS, PLAIN = "torch.profiler", "autoprof", "no profiler"


def run_job(bench, python, *arguments):
    variables = {
        "PYTHONPATH": str(bench.build / "lib/python"),
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(bench.build / "tests/cache")),
        "OMP_NUM_THREADS": "1",
    }
    with bench.run(Contender(JOB, [python], variables), *arguments) as (output, _):
        return json.loads(output)


def judge_steps(bench, times):
    slowdowns = {name: 100 * (ratio(ms, times[PLAIN]) - 1) for name, ms in times.items()}
    print_table(
        ["A step of small operators", "ms", "spread", "% slower"],
        [[name, *centre(ms), slowdowns[name]] for name, ms in times.items()],
    )
    for way in ("", ", shapes"):
        share = slowdowns[OURS + way] / slowdowns[THEIRS + way]
        bench.judge(f"operators{way}: slowdown against torch.profiler's", share, "<=", 0.5)


def judge_ranges(bench, times):
    print_table(
        ["A range in Python", "ns", "spread"],
        [[name, *centre(nanos)] for name, nanos in times.items()],
    )
    for state in ("idle", "recording"):
        share = ratio(times[f"autoprof.range, {state}"], times[f"record_function, {state}"])
        bench.judge(f"Python range, {state}: time against record_function", share, "<=", 0.2)


def judge_tables(bench, runs):
    print_table(
        ["From the window's end to the table", "operators", "seconds", "MiB"],
        [
            [who, run["operators"], run["seconds"], run["bytes"] / 2**20]
            for who, run in runs.items()
        ],
    )
    theirs, ours = runs[THEIRS], runs[OURS]
    if ours["operators"] < theirs["operators"]:
        sys.exit("autoprof has recorded fewer operators than torch.profiler")
    bench.judge(
        "operators: times faster to the table", theirs["seconds"] / ours["seconds"], ">=", 30
    )
    bench.judge(
        "operators: memory against torch.profiler's", ours["bytes"] / theirs["bytes"], "<=", 0.1
    )


def middle_run(bench, python, who):
    runs = [run_job(bench, python, "table", who) for _ in range(3)]
    return sorted(runs, key=lambda run: run["seconds"])[1]


def measure(bench, python):
    times = run_job(bench, python, "times", bench.repeats)
    judge_steps(bench, times["steps"])
    waiting = 100 * (statistics.median(times["waiting"]) - 1)
    bench.judge("operators: % slower outside a window", waiting, "<", 0.5)
    judge_ranges(bench, times["ranges"])
    judge_tables(bench, {who: middle_run(bench, python, who) for who in (THEIRS, OURS)})
