"""The gain that each first finding predicts, beside the gain that its fix really brings."""

import statistics
import sys
import tempfile
from pathlib import Path

from runner import print_table

sys.path.append(str(Path(__file__).resolve().parents[1] / "advice"))
from programs import PROGRAMS, can_run, names_cause, run_plain, run_profiled

MOST_REPEATS = 5
LARGEST_ERROR_PERCENT = 20


def predicted_gain(build, program):
    """It is 0 if the first finding is not the planted one."""
    with tempfile.TemporaryDirectory() as folder:
        findings = run_profiled(build, program, Path(folder)).findings
    return (findings[0].get("gain_us") or 0) if names_cause(program, findings) else 0


def measure(bench):
    rows = []
    for program in PROGRAMS:
        if not program.kind:
            continue
        if not can_run(bench.build, program):
            print(f"{program.name} is skipped, for want of MPI or the simulator.")
            continue
        runs = [
            (
                run_plain(bench.build, program, fixed=False).step_us,
                run_plain(bench.build, program, fixed=True).step_us,
                predicted_gain(bench.build, program),
            )
            for _ in range(min(bench.repeats, MOST_REPEATS))
        ]
        slow, fixed, predicted = (statistics.median(us) / 1000 for us in zip(*runs, strict=True))
        error = 100 * (predicted / (slow - fixed) - 1)
        rows.append([program.name, program.kind, slow, slow - fixed, predicted, error])
        what = f"advice, {program.name}: % off the measured gain"
        bench.judge(what, abs(error), "<=", LARGEST_ERROR_PERCENT)
    print_table(["Advice, ms", "finding", "step", "measured gain", "predicted", "% off"], rows)
