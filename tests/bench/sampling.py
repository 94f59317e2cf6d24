"""What sampling costs a program that only computes, beside `perf record` at the same rate."""

import json
import shutil
import subprocess
import sys
from collections import defaultdict

from runner import Contender, print_table, ratio

PLAIN, OURS = "no profiler", "autoprof"
PERF = ["perf", "record", "--quiet", "-o", "perf.data", "-e", "cpu-clock", "-F", "1000"]


def contenders():
    """The wrapper and the variables of each."""
    window = {"AUTOPROF_STEPS": "1", "AUTOPROF_QUIET": "1"}
    found = {
        PLAIN: ([], {}),
        OURS: ([], window),
        "autoprof, native stacks": ([], window | {"AUTOPROF_NATIVE_STACKS": "1"}),
    }
    if shutil.which("perf"):
        found["perf record"] = (PERF, {})
        found["perf record, DWARF stacks"] = ([*PERF, "--call-graph", "dwarf"], {})
    else:
        print("perf is skipped: it is not installed.\n")
    return found


def sampled_ms(bench, folder):
    command = [bench.build / "bin/autoprof", "report", "--format", "json", folder]
    (trace,) = json.loads(subprocess.check_output(command))["traces"]
    return sum(spot["self_us"] for spot in trace["hot_spots"]) / 1000


def measure(bench):
    inside, outside = defaultdict(list), defaultdict(list)
    ways = contenders()
    for _ in range(8 * bench.repeats):
        for name, how in ways.items():
            with bench.run(Contender("sampled", *how)) as (output, folder):
                first, second = map(float, output.split())
                samples = sampled_ms(bench, folder) if name.startswith(OURS) else first
            if samples == 0:
                print("Sampling is skipped: this machine refuses performance events.\n")
                return
            # A sampler that missed samples would look fast.
            if samples < 0.5 * first:
                sys.exit(f"{name} sampled {samples} of {first} ms")
            inside[name].append(first)
            outside[name].append(second)

    def slowdown(times, name):
        return 100 * (ratio(times[name], times[PLAIN]) - 1)

    print_table(
        ["Sampling at 1 kHz", "% slower in the window", "% slower after it"],
        [[name, slowdown(inside, name), slowdown(outside, name)] for name in ways],
    )
    bench.judge("sampling: % slower in a window", slowdown(inside, OURS), "<=", 2)
    bench.judge("sampling: % slower after it", slowdown(outside, OURS), "<=", 0.5)
