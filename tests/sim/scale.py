"""Measures how joining and exporting grow from 100,000 to 1,000,000 kernels, on the simulator.

The figures are autoprof's own cost on this machine's CPU, and say nothing about a GPU.
"""

import argparse
import gzip
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

SIZES = (100_000, 1_000_000)
KERNELS_IN_STEP = 1000
SCRIPT = """\
repeat {steps}
  step
    repeat 100
      range layer
        repeat 5
          launch _Z4gemmPfi ns=100 stream=a
          launch _Z4reluPf ns=100 stream=b
time
  flush
"""


def count(folder):
    """The kernels in the folder's one trace, and the launches that it says it lost."""
    (path,) = Path(folder).rglob("*.pt.trace.json.gz")
    kernels, lost = 0, None
    with gzip.open(path) as trace:
        for line in trace:
            kernels += line.count(b'"cat":"kernel"')
            if b'"lost":' in line:
                lost = json.loads(re.search(rb'"lost":(\{.*?\})', line)[1])
    return kernels, lost.get("gpu_launches", 0)


def run(sim, kernels, traced):
    """CPU seconds from the window's end until it is saved, and the peak memory in bytes."""
    steps = kernels // KERNELS_IN_STEP
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "script.txt")
        script.write_text(SCRIPT.format(steps=steps))
        variables = {"LD_LIBRARY_PATH": str(sim / "lib"), "AUTOPROF_DIR": folder}
        variables |= {"AUTOPROF_QUIET": "1", "AUTOPROF_BUFFER_MB": "1024"}
        variables |= {"AUTOPROF_STEPS": f"0:{steps}" if traced else "0"}
        command = [sim / "scenario", script]
        with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE) as program:
            output = program.stdout.read()
            _, status, usage = os.wait4(program.pid, 0)
        if status != 0:
            sys.exit(f"the scenario ended with status {status}")
        if traced and (found := count(folder)) != (kernels, 0):
            sys.exit(f"of {kernels} kernels, {found[0]} are in the trace and {found[1]} are lost")
    return float(output), usage.ru_maxrss * 1024


def measure(sim, repeats):
    _, floor = run(sim, KERNELS_IN_STEP, traced=False)
    print("Simulated kernels  CPU to the file  us a kernel  peak memory  bytes a kernel")
    costs = []
    for kernels in SIZES:
        runs = [run(sim, kernels, traced=True) for _ in range(repeats)]
        seconds, peak = (min(run[index] for run in runs) for index in (0, 1))
        memory = peak - floor
        costs.append((seconds, memory))
        print(
            f"{kernels:17,}  {seconds:13.3f} s  {1e6 * seconds / kernels:11.2f}  "
            f"{memory / 2**20:7.0f} MiB  {memory / kernels:14.0f}"
        )
    (small_time, small_memory), (large_time, large_memory) = costs
    print(
        f"{SIZES[1] // SIZES[0]} times the kernels take {large_time / small_time:.1f} times the "
        f"time and {large_memory / small_memory:.1f} times the memory."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build tree")
    parser.add_argument(
        "--repeats", type=int, default=5, help="runs of each size; the least counts"
    )
    parser.add_argument("--count", metavar="FOLDER", help="only count the launches of a trace")
    options = parser.parse_args()
    sim = options.build.resolve() / "tests/sim"
    if options.count:
        kernels, lost = count(options.count)
        print(f"{kernels} in the trace + {lost} lost = {kernels + lost}")
    elif (sim / "scenario").exists():
        measure(sim, options.repeats)
    else:
        print("The GPU join is skipped: the simulator is not built, as it needs CUDA 13's headers.")


if __name__ == "__main__":
    main()
