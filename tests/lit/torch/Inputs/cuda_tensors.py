"""Drives cuda_cache.cpp, under the real libc10: cuda_tensors.py FOLDER LIBRARY"""

import ctypes
import json
import pickle
import sys
from pathlib import Path

import autoprof
import torch
import traces
from torch.cuda import _memory_viz as viewer

FOLDER = Path(sys.argv[1])
MIB = 1 << 20
CACHE = ctypes.CDLL(sys.argv[2])
CACHE.reserve.restype = CACHE.map.restype = ctypes.c_size_t


def call(function, *numbers):
    return getattr(CACHE, function)(*map(ctypes.c_int64, numbers))


def profile(name):
    return autoprof.profile(dir=FOLDER / name, activities="cpu,mem", quiet=True)


def levels(events):
    found = sorted((one for one in events if one["name"] == "[memory]"), key=lambda one: one["ts"])
    keys = ("Device Type", "Device Id", "Addr", "Bytes", "Total Allocated", "Total Reserved")
    return [[event["args"][key] for key in keys] for event in found]


old = call("reserve", 8 * MIB)
call("change", old, 3 * MIB)
call("change", old + 3 * MIB, 2 * MIB)
with profile("blocks"), torch.profiler.profile(profile_memory=True) as theirs:
    with autoprof.range("activations"):
        segment = call("reserve", 20 * MIB)
        call("change", segment, 4 * MIB)
        call("change", segment + 4 * MIB, MIB)
    call("change", segment, -4 * MIB)
    call("change", old + 3 * MIB, -2 * MIB)
    with autoprof.range("scratch"):
        brief = call("reserve", 40 * MIB)
        call("change", brief, 512)
        call("change", brief, -512)
        call("release", brief, 40 * MIB)
    with autoprof.range("expandable"):
        call("change", call("map", 6 * MIB), 5 * MIB)

theirs.export_chrome_trace(str(FOLDER / "theirs.json"))
wanted = levels(json.loads((FOLDER / "theirs.json").read_text())["traceEvents"])
found = levels(traces.load(FOLDER / "blocks").events)
assert found == wanted, (found, wanted)
print(len(found), "changes and their totals are torch.profiler's")
(path,) = FOLDER.rglob("*.memory.pickle")
print(viewer.segsum(pickle.loads(path.read_bytes())))

with profile("first"):
    call("reserve", 1 << 40)
    call("giveUp", 1 << 40)

with profile("full"), autoprof.range("greedy"):
    call("change", old, -3 * MIB)
    call("reserve", 1 << 40)
    call("giveUp", 1 << 40)
    call("giveUp", 7 * MIB)
