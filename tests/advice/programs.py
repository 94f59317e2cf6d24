"""The programs with a planted cause, what their reports must say first, and how to run them."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass

# The steps that harness.h times.
TIMED_STEPS = "2:14"
MPI_FLAGS = ["--oversubscribe", "--allow-run-as-root", "--bind-to", "none"]
MPI_FLAGS += ["--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"]
MPI_FLAGS += ["--mca", "plm", "isolated"]


@dataclass(frozen=True)
class Program:
    source: str
    name: str
    kind: str = ""  # A healthy program has none.
    range: str = ""
    ranks: int = 1


PROGRAMS = [
    Program("cpu", "reads-in-step", "input_wait", "readBatch"),
    Program("cpu", "decodes-in-step", "input_wait", "next_batch"),
    Program("cpu", "too-few-loaders", "input_wait", "wait for data"),
    Program("cpu", "evaluates-between-steps", "between_steps", "evaluate"),
    Program("cpu", "logs-between-steps", "between_steps"),
    Program("cpu", "sleeps-to-poll", "blocked", "pollStatus"),
    Program("cpu", "waits-for-lock", "blocked", "countTokens"),
    Program("cpu", "waits-for-helper", "blocked", "saveCheckpoint"),
    Program("cpu", "shares-core-with-process", "preempted"),
    Program("cpu", "shares-core-with-thread", "preempted"),
    Program("cpu", "searches-each-step", "hot_spot", "buildIndex"),
    Program("cpu", "copies-each-step", "hot_spot", "snapshot"),
    Program("cpu", "other-thread-has-more", "thread_imbalance", "sweep"),
    Program("cpu", "own-thread-has-more", "thread_imbalance", "sweep"),
    Program("cpu", "collects-garbage-once", "outlier_step", "collectGarbage"),
    Program("cpu", "reloads-once", "outlier_step", "checkConfig"),
    Program("cpu", "history-grows", "trend", "scanHistory"),
    Program("cpu", "spread-work"),
    Program("cpu", "even-team"),
    Program("cpu", "prefetches"),
    Program("cpu", "writes-in-background"),
    Program("cpu", "varies-a-little"),
    Program("gpu", "starves-gpu", "input_wait", "DataLoader::next"),
    Program("gpu", "host-sets-pace", "host_bound", "buildMask"),
    Program("gpu", "host-works-first", "host_bound", "schedule"),
    Program("gpu", "launches-one-by-one", "launch_bound", "decode"),
    Program("gpu", "updates-each-tensor", "launch_bound", "optimizer"),
    Program("gpu", "synchronizes-each-step", "sync_wait", "checkErrors > cudaDeviceSynchronize"),
    Program("gpu", "reads-loss-each-layer", "sync_wait", "item > cudaMemcpy"),
    Program("gpu", "multiplies-matrices", "gpu_bound", "mlp"),
    Program("gpu", "attends-ahead", "gpu_bound", "attend"),
    Program("gpu", "scales-many-times", "gpu_bound", "activation"),
    Program("gpu", "copies-before-kernels", "copy_bound", "toDevice"),
    Program("gpu", "waits-for-all-reduce", "exposed_communication", "shareGradients"),
    Program("gpu", "waits-for-custom-all-reduce", "exposed_communication", "shareGradients"),
    Program("ranks", "one-rank-validates", "straggler", "validate", ranks=2),
    Program("ranks", "one-gpu-is-slow", "straggler", "model", ranks=4),
    Program("ranks", "half-the-ranks-have-more", "rank_imbalance", "model", ranks=4),
    Program("ranks", "one-rank-has-little", "rank_imbalance", "model", ranks=3),
    Program("ranks", "even-ranks", ranks=2),
]


@dataclass
class Run:
    """The times are of a mean step, by the program's own clock."""

    step_us: float
    core_wait_us: float
    findings: list


def binary_of(build, program):
    return build / "tests/advice" / f"advice-{program.source}"


def can_run(build, program):
    return binary_of(build, program).exists() and (program.ranks == 1 or shutil.which("mpirun"))


def execute(build, program, folder, arguments, variables):
    launcher = ["mpirun", "-n", str(program.ranks), *MPI_FLAGS] if program.ranks > 1 else []
    result = subprocess.run(
        [*launcher, binary_of(build, program), program.name, *arguments],
        cwd=folder,
        env={
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "LD_LIBRARY_PATH": str(build / "tests/sim/lib"),
            **variables,
        },
        capture_output=True,
        text=True,
        timeout=300,
    )
    if result.returncode != 0:
        sys.exit(f"{program.name} exited with {result.returncode}:\n{result.stderr}")
    by_rank = [map(float, line.split()) for line in result.stdout.splitlines()]
    return Run(*map(max, zip(*by_rank, strict=True)), findings=[])


def run_plain(build, program, fixed):
    """Runs without the profiler, with the planted cause or with its fix."""
    with tempfile.TemporaryDirectory() as folder:
        return execute(build, program, folder, ["fixed"] if fixed else [], {})


def run_profiled(build, program, folder):
    """Runs with the planted cause, and leaves the trace in the folder, which must be empty."""
    variables = {"AUTOPROF_STEPS": TIMED_STEPS, "AUTOPROF_DIR": str(folder), "AUTOPROF_QUIET": "1"}
    run = execute(build, program, folder, [], variables)
    command = [build / "bin/autoprof", "report", "--format", "json", folder]
    run.findings = json.loads(subprocess.check_output(command))["findings"]
    return run


def names_cause(program, findings):
    """Whether the first finding is the planted one, or a healthy program has none."""
    first = [(finding["kind"], finding["range"] or "") for finding in findings[:1]]
    return first == ([(program.kind, program.range)] if program.kind else [])


def describe(findings):
    return ", ".join(f"{one['kind']} ({one['range'] or 'no range'})" for one in findings) or "none"
