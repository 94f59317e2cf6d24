"""Times the PyTorch profiler on ranges from C++. For PyTorch's Python, in a scratch folder.

pytorch.py RANGES
"""

import ctypes
import gzip
import json
import subprocess
import sys
import time
from pathlib import Path

import torch

SOURCE = """
#include <ATen/record_function.h>
[[gnu::noinline]] static void measured() {
  RECORD_FUNCTION("measured", c10::ArrayRef<const c10::IValue>());
}
extern "C" void call(int times) { while (times-- > 0) measured(); }
"""


def build_library():
    root = Path(torch.__file__).parent
    folders = [
        f"-I{root}/include",
        f"-I{sys.prefix}/include",
        f"-L{root}/lib",
        f"-L{sys.prefix}/lib",
    ]
    compiler = ["g++", "-std=c++20", "-O2", "-shared", "-fPIC", "-xc++", "-", "-oranges.so"]
    subprocess.run([*compiler, *folders, "-ltorch_cpu", "-lc10"], input=SOURCE.encode(), check=True)
    return ctypes.CDLL("./ranges.so")


def seconds(action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def main():
    ranges, library = int(sys.argv[1]), build_library()
    profiler = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU])
    profiler.start()
    nanos = 1e9 * seconds(library.call, ranges) / ranges
    export = seconds(profiler.stop) + seconds(profiler.export_chrome_trace, "trace.json.gz")
    with gzip.open("trace.json.gz") as trace:
        if (found := trace.read().count(b'"measured"')) != ranges:
            sys.exit(f"PyTorch's trace holds {found} ranges, not {ranges}")
    print(json.dumps({"version": torch.__version__, "range": nanos, "export": export}))


main()
