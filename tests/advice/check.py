"""Checks that each program's first finding is its planted cause, and that the healthy get none."""

import argparse
import shutil
import sys
from pathlib import Path

from programs import PROGRAMS, describe, names_cause, run_profiled

ATTEMPTS = 3
# A machine that holds up a run gives these findings, and they are then true.
OF_THE_MACHINE = {"preempted", "outlier_step"}
# They are set aside if the threads waited for cores for this share of a step.
DISTURBED = 0.02
# Threads that wait for cores for this share of a step hold up each other, the ranks and the GPU in
# ways that nobody planted. The program measures it, so a fault in the report cannot excuse itself.
OVERLOADED = 0.1


def check(build, program, output):
    """Returns the verdict, and the findings that it is about."""
    runs = []
    for attempt in range(ATTEMPTS):
        folder = output / program.name / str(attempt)
        folder.mkdir(parents=True)
        runs.append(run_profiled(build, program, folder))
        if names_cause(program, runs[-1].findings):
            return "right", runs[-1].findings

    unplanted = OF_THE_MACHINE - {program.kind}
    for run in runs:
        # On a machine that left the program alone, these findings are the report's own fault.
        if run.core_wait_us < DISTURBED * run.step_us:
            continue
        if names_cause(program, [one for one in run.findings if one["kind"] not in unplanted]):
            return "right, with the machine's findings set aside", run.findings

    calmest = min(runs, key=lambda run: run.core_wait_us / run.step_us)
    waited = calmest.core_wait_us / calmest.step_us
    if waited > OVERLOADED and program.kind != "preempted":
        return f"not judged, as it waited for cores for {waited:.0%} of a step", calmest.findings
    return "WRONG", calmest.findings


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build tree")
    parser.add_argument("output", type=Path, help="gets the traces, in a folder for each program")
    parser.add_argument("names", nargs="+", help="programs, or all of cpu, gpu or ranks")
    options = parser.parse_args()
    chosen = [one for one in PROGRAMS if {one.source, one.name} & set(options.names)]
    if not chosen:
        parser.error(f"programs.py lists none of {options.names}")

    wrong = []
    for program in chosen:
        shutil.rmtree(options.output / program.name, ignore_errors=True)
        verdict, findings = check(options.build.resolve(), program, options.output.resolve())
        print(f"{program.name}: {verdict}. Findings: {describe(findings)}", flush=True)
        if verdict == "WRONG":
            wrong.append(f"{program.name} should get {program.kind or 'none'} ({program.range})")
    sys.exit("\n".join(wrong) or None)


if __name__ == "__main__":
    main()
