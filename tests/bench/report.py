"""The speed and the memory of `autoprof report`, on traces in PyTorch's dialect.

HTA is HolisticTraceAnalysis. autoprof's times are those of its whole process.
"""

import gzip
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import namedtuple
from pathlib import Path

from runner import print_table

ROOT = Path(__file__).resolve().parents[2]
REAL_TRACES = ROOT.parent / "shared/traces"
HTA_PYTHON = ROOT / ".deps/consumers/bin/python"
MANY_EVENTS = 10_000_000
FEW_RANKS, MANY_RANKS = 16, 256

LOAD_WITH_HTA = """
import sys, time
from hta.trace_analysis import TraceAnalysis
start = time.perf_counter()
TraceAnalysis(trace_dir=sys.argv[1])
print("seconds:", time.perf_counter() - start)
"""

STEP = '{"ph":"X","cat":"user_annotation","name":"ProfilerStep#%d","pid":9,"tid":9,"ts":%d,"dur":%d'
STEP += ',"args":{"External id":0}},\n'
LAUNCH = (
    '{"ph":"X","cat":"cpu_op","name":"op%(name)d","pid":9,"tid":9,"ts":%(ts)d,"dur":8,'
    '"args":{"External id":%(id)d,"Input Dims":[[64,%(name)d]],"Input type":["float"]}},\n'
    '{"ph":"X","cat":"cuda_runtime","name":"cudaLaunchKernel","pid":9,"tid":9,"ts":%(ts)d,"dur":4,'
    '"args":{"External id":%(id)d,"correlation":%(id)d}},\n'
    '{"ph":"X","cat":"kernel","name":"kernel%(name)d","pid":0,"tid":7,"ts":%(start)d,"dur":7,'
    '"args":{"device":0,"stream":7,"correlation":%(id)d,"grid":[8,1,1],"block":[128,1,1]}},\n'
)
LAUNCHES_IN_STEP = 1000

Run = namedtuple("Run", "seconds cpu peak traces")


def made_up_trace(events):
    """Yields its text. It has no arrows, which a reader need not keep."""
    yield b'{"distributedInfo": {"rank": 0, "world_size": 1}, "traceEvents": [\n'
    for step in range(steps_for(events)):
        first = step * LAUNCHES_IN_STEP + 1
        launches = (
            LAUNCH % {"name": n % 100, "id": n, "ts": 10 * n, "start": 10 * n + 5}
            for n in range(first, first + LAUNCHES_IN_STEP)
        )
        yield (STEP % (step, 10 * first, 10 * LAUNCHES_IN_STEP) + "".join(launches)).encode()
    yield b'{"ph":"M","name":"process_name","pid":9,"tid":0,"ts":0,"args":{"name":"made up"}}]}'


def steps_for(events):
    return -(-events // (3 * LAUNCHES_IN_STEP + 1))


def run_report(command, path, blocks=()):
    """The seconds, the CPU's seconds, the peak in MiB and the traces of a JSON report."""
    with tempfile.TemporaryDirectory() as folder:
        usage, result = Path(folder, "usage"), Path(folder, "report.json")
        timer = ["/usr/bin/time", "-f", "%U %S %M", "-o", usage]
        start = time.perf_counter()
        with subprocess.Popen(
            [*timer, command, "report", path, "-o", result], stdin=subprocess.PIPE
        ) as child:
            child.stdin.writelines(blocks)
            child.stdin.close()
        seconds = time.perf_counter() - start
        if child.returncode != 0:
            sys.exit(f"the report of {path} exited with {child.returncode}")
        user, system, kibibytes = map(float, usage.read_text().split())
        return Run(
            seconds, user + system, kibibytes / 1024, json.loads(result.read_text())["traces"]
        )


def load_with_hta(folder):
    """The seconds of the loading alone and of the whole process."""
    # With its rounding, it fails an assertion on one of the real traces.
    variables = {"HTA_DISABLE_NS_ROUNDING": "1"}
    start = time.perf_counter()
    result = subprocess.run(
        [HTA_PYTHON, "-c", LOAD_WITH_HTA, folder], env=variables, capture_output=True, text=True
    )
    if result.returncode != 0:
        sys.exit(f"HolisticTraceAnalysis cannot load {folder}:\n{result.stderr}")
    return float(re.search(r"^seconds: (.*)", result.stdout, re.M)[1]), time.perf_counter() - start


def against_hta(bench, command, jobs):
    times = {}
    for job in jobs:
        runs = [
            (run_report(command, job).seconds, *load_with_hta(job))
            for _ in range(min(bench.repeats, 3))
        ]
        times[job.name] = [1000 * statistics.median(one) for one in zip(*runs, strict=True)]
    ours, loading, _ = map(sum, zip(*times.values(), strict=True))
    bench.judge("report: times faster than HTA's loading, all traces", loading / ours, ">=", 20)
    least = min(whole / ours for ours, _, whole in times.values())
    bench.judge("report: times faster than HTA's process, worst trace", least, ">=", 10)
    return [[name, *row, row[1] / row[0]] for name, row in times.items()]


def on_many_events(bench, command):
    run = run_report(command, "/dev/stdin", made_up_trace(MANY_EVENTS))
    kernels = sum(kernel["count"] for kernel in run.traces[0]["kernels"])
    if kernels != steps_for(MANY_EVENTS) * LAUNCHES_IN_STEP:
        sys.exit(f"the report of {MANY_EVENTS} events has {kernels} kernels")
    bench.judge("report: MiB for 10 million events", run.peak, "<", 1024)
    return ["10 million events, from a pipe", run.cpu, run.peak]


def on_many_ranks(bench, command, trace, scratch):
    head, tail = re.split(rb'"rank": ?\d+', gzip.decompress(trace.read_bytes()), maxsplit=1)
    # As two members of a gzip file, so that the events are compressed only once.
    tail = gzip.compress(tail)
    runs = {}
    for ranks in (1, FEW_RANKS, MANY_RANKS):
        job = scratch / f"{ranks}-ranks"
        job.mkdir()
        for rank in range(ranks):
            start = gzip.compress(head + b'"rank": %d' % rank)
            (job / f"rank{rank}.pt.trace.json.gz").write_bytes(start + tail)
        runs[ranks] = run_report(command, job)
        if sorted(trace["rank"] for trace in runs[ranks].traces) != list(range(ranks)):
            sys.exit(f"the report of {ranks} ranks lacks some")
    few, many = runs[FEW_RANKS], runs[MANY_RANKS]
    growth = (many.cpu / MANY_RANKS) / (few.cpu / FEW_RANKS)
    bench.judge(f"report: time a rank, {MANY_RANKS} against {FEW_RANKS}", growth, "<=", 1.25)
    bench.judge(
        f"report: memory, {MANY_RANKS} ranks against one", many.peak / runs[1].peak, "<=", 5
    )
    return [[f"{ranks} x {trace.parent.name}", run.cpu, run.peak] for ranks, run in runs.items()]


def measure(bench):
    command = bench.programs.parents[1] / "bin/autoprof"
    with tempfile.TemporaryDirectory() as folder:
        traces = sorted(REAL_TRACES.glob("*/rank0.pt.trace.json.gz"))
        if not traces:
            print(f"There are no real traces in {REAL_TRACES}; a made-up one stands in.\n")
            traces = [Path(folder, "made-up/rank0.pt.trace.json.gz")]
            traces[0].parent.mkdir()
            traces[0].write_bytes(gzip.compress(b"".join(made_up_trace(100_000))))
        rows = against_hta(bench, command, [trace.parent for trace in traces])
        print_table(
            ["Report, ms", "autoprof", "HTA's loading", "HTA's process", "loading / autoprof"], rows
        )

        largest = max(traces, key=lambda trace: trace.stat().st_size)
        rows = [
            on_many_events(bench, command),
            *on_many_ranks(bench, command, largest, Path(folder)),
        ]
        print_table(["Report", "CPU seconds", "peak MiB"], rows)
