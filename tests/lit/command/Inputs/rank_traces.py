"""Writes jobs whose work is split in known ways: rank_traces.py makes a folder for each case."""

import random

from planted import Trace


def job(folder, wait=None, wobble=0.002, **ranges):
    """Each range has a time in ms for each rank, or a function of the step that gives those."""
    noise = random.Random(1)
    traces = [Trace(rank) for rank in range(4)]
    for number in range(12):
        start = traces[0].now
        for name, times in ranges.items():
            for trace, time in zip(
                traces, times(number) if callable(times) else times, strict=True
            ):
                trace.work(name, round(1000 * time * noise.gauss(1, wobble)))
        end = max(trace.now for trace in traces) + 20
        for trace in traces:
            if wait:
                trace.work(wait, end - trace.now)
            trace.now = end
            trace.add("user_annotation", f"ProfilerStep#{number}", start, end - start)
    for trace in traces:
        trace.save(folder)


def gpu_job(folder, times):
    """The hosts wait for their GPUs, and then for each other in a range of no telling name."""
    traces = [Trace(rank) for rank in range(len(times))]
    for number in range(5):
        start = traces[0].now
        for trace, time in zip(traces, times, strict=True):
            with trace.range("model"):
                trace.launch("gemm", 1000 * time)
            trace.sync()
        end = max(trace.now for trace in traces) + 20
        for trace in traces:
            trace.work("combine", end - trace.now)
            trace.add("user_annotation", f"ProfilerStep#{number}", start, end - start)
    for trace in traces:
        trace.save(folder)


gpu_job("gpu-one-idle", [23, 23, 2])
job("even-but-noisy", wobble=0.15, compute=[40] * 4)
job("graded", compute=[10, 20, 30, 40])
job("half-slow", compute=[40, 40, 2, 2])
job("input-of-one", "MPI_Allreduce", read_batch=[1, 1, 51, 1], compute=[20] * 4)
job("input-of-all", "MPI_Allreduce", read_batch=[15, 15, 65, 15], compute=[20] * 4)
job("one-idle", compute=[40, 40, 40, 2])
job("one-idle-named", "MPI_Allreduce", compute=[40, 40, 40, 2])
job("one-slow", "MPI_Allreduce", compute=[40, 20, 20, 20])
job("one-slow-one-idle", compute=[48, 40, 40, 2])
job("stall-of-one", "MPI_Allreduce", compute=lambda n: [20, 260 if n == 5 else 20, 20, 20])
