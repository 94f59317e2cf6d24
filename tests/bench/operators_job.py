"""The job that operators.py measures. For PyTorch's Python, in a scratch folder.

operators_job.py times REPEATS
operators_job.py table torch.profiler|autoprof
"""

import contextlib
import ctypes
import gc
import gzip
import json
import re
import statistics
import sys
import time
from collections import defaultdict
from pathlib import Path

import autoprof
import torch
from torch import nn

TIMED_STEPS = 5
WAITING_STEPS = 25
TABLE_STEPS = 100
RANGES = 5000

layers = [layer for _ in range(32) for layer in (nn.Linear(16, 16), nn.Tanh())]
model, batch = nn.Sequential(*layers), torch.randn(8, 16)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)


def train():
    optimizer.zero_grad()
    model(batch).square().mean().backward()
    optimizer.step()


class NoProfiler(contextlib.AbstractContextManager):
    def step(self):
        pass

    def __exit__(self, *_error):
        pass


class EmptyCallback(NoProfiler):
    """What PyTorch itself spends on any profiler. The layout is that of record_function.h."""

    class Callback(ctypes.Structure):
        _fields_ = (
            ("functions", ctypes.c_void_p * 2),
            ("probability", ctypes.c_double),
            ("scopes", ctypes.c_bool * 10),
            ("needs", ctypes.c_bool * 6),
        )

    library = ctypes.CDLL("libtorch_cpu.so")

    def __init__(self, shapes=False):
        scopes = tuple(scope in (0, 1, 7) for scope in range(10))
        callback = self.Callback(probability=1, scopes=scopes, needs=(shapes,))
        self.handle = self.library._ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE(callback)

    def __exit__(self, *_error):
        self.library._ZN2at14removeCallbackEm(ctypes.c_uint64(self.handle))


def theirs(shapes=False):
    activities = [torch.profiler.ProfilerActivity.CPU]
    return torch.profiler.profile(activities=activities, record_shapes=shapes)


def ours(**options):
    return autoprof.profile(quiet=True, **options)


def step_ms(profile, steps=TIMED_STEPS):
    """The median leaves out the first step, in which either profiler sets itself up."""
    times = []
    with profile as profiler:
        for _ in range(steps):
            start = time.perf_counter()
            train()
            profiler.step()
            times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def range_nanos(profile, make_range):
    with profile:
        start = time.perf_counter()
        for _ in range(RANGES):
            with make_range("measured"):
                pass
        return 1e9 * (time.perf_counter() - start) / RANGES


def waiting_ratio():
    """The order is symmetric, which cancels a steady drift."""
    before = step_ms(NoProfiler(), WAITING_STEPS)
    waiting = sum(step_ms(ours(steps="1000000"), WAITING_STEPS) for _ in range(2))
    return waiting / (before + step_ms(NoProfiler(), WAITING_STEPS))


def measure_times(repeats):
    profiles = {
        "no profiler": NoProfiler,
        "an empty callback": EmptyCallback,
        "autoprof": ours,
        "torch.profiler": theirs,
        "an empty callback, shapes": lambda: EmptyCallback(shapes=True),
        "autoprof, shapes": lambda: ours(shapes=True),
        "torch.profiler, shapes": lambda: theirs(shapes=True),
    }
    scopes = {
        "autoprof.range, idle": (NoProfiler, autoprof.range),
        "record_function, idle": (NoProfiler, torch.profiler.record_function),
        "autoprof.range, recording": (ours, autoprof.range),
        "record_function, recording": (theirs, torch.profiler.record_function),
    }
    steps, ranges = defaultdict(list), defaultdict(list)
    for _ in range(2 * repeats):
        for name, make in profiles.items():
            gc.collect()
            steps[name].append(step_ms(make()))
    for _ in range(repeats):
        for name, (make, make_range) in scopes.items():
            ranges[name].append(range_nanos(make(), make_range))
    waiting = [waiting_ratio() for _ in range(6 * repeats)]
    return {"steps": steps, "ranges": ranges, "waiting": waiting}


def status_bytes(key):
    return 1024 * int(re.search(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measure_table(who):
    # This resets the peak.
    Path("/proc/self/clear_refs").write_text("5")
    before = status_bytes("VmRSS")
    with ours() if who == "autoprof" else theirs() as profiler:
        for _ in range(TABLE_STEPS):
            train()
            profiler.step()
        start = time.perf_counter()
    table = profiler.summary() if who == "autoprof" else profiler.key_averages().table()
    result = {"seconds": time.perf_counter() - start, "bytes": status_bytes("VmHWM") - before}
    if "aten::addmm" not in table:
        sys.exit(f"the table of {who} has no operators")
    if who == "autoprof":
        (trace,) = Path().rglob("*.pt.trace.json.gz")
        return result | {"operators": gzip.decompress(trace.read_bytes()).count(b'"aten::')}
    return result | {"operators": sum(e.name.startswith("aten::") for e in profiler.events())}


for _ in range(TIMED_STEPS):
    train()
# Otherwise each collection walks all that importing PyTorch has made.
gc.freeze()
task, argument = sys.argv[1:]
print(json.dumps(measure_times(int(argument)) if task == "times" else measure_table(argument)))
