"""Runs the contenders of the benchmark, counts what they execute, and prints the results."""

import gzip
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

COUNTED_CALLS = 200_000
CORES = sorted(os.sched_getaffinity(0))[-2:]


@dataclass
class Contender:
    program: str
    wrapper: list = field(default_factory=list)
    variables: dict = field(default_factory=dict)


class Runner:
    def __init__(self, build, repeats):
        self.build = build.resolve()
        self.programs = self.build / "tests/bench"
        self.repeats = repeats
        self.verdicts = []

    @contextmanager
    def run(self, contender, *arguments, cores=CORES):
        """Runs in a scratch folder and a bare environment; yields stdout and the folder."""
        command = [*contender.wrapper, self.programs / contender.program, *map(str, arguments)]
        with tempfile.TemporaryDirectory() as folder:
            result = subprocess.run(
                command,
                cwd=folder,
                env={"PATH": os.environ["PATH"], **contender.variables},
                preexec_fn=lambda: os.sched_setaffinity(0, cores),
                capture_output=True,
                text=True,
            )
            if result.returncode != 0:
                sys.exit(f"{contender.program} exited with {result.returncode}:\n{result.stderr}")
            yield result.stdout, Path(folder)

    def time(self, contender, threads, calls, rounds=1, check=False):
        """Each round's nanoseconds a call and page faults."""
        with self.run(contender, threads, calls, rounds) as (output, folder):
            if check:
                check_traces(folder, b'measured"', [threads * calls] * rounds)
            return [tuple(map(float, line.split())) for line in output.splitlines()]

    def count(self, contender):
        """What one more call executes: the difference of two runs under callgrind."""
        wrapper = ["valgrind", "--tool=callgrind", "--callgrind-out-file=counts"]
        wrapper += ["--toggle-collect=*callRepeatedly*", "--compress-strings=no"]
        wrapper += ["--collect-bus=yes", "--collect-systime=yes"]
        totals = []
        for calls in (COUNTED_CALLS, 2 * COUNTED_CALLS):
            with self.run(replace(contender, wrapper=wrapper), 1, calls, 1) as (_, folder):
                totals.append(read_callgrind(folder / "counts"))
        return {key: (totals[1][key] - totals[0][key]) / COUNTED_CALLS for key in totals[0]}

    def judge(self, what, value, relation, target):
        met = {"<": value < target, "<=": value <= target, ">=": value >= target}[relation]
        self.verdicts.append([what, value, f"{relation} {target}", "met" if met else "MISSED"])


def check_traces(folder, name, expected):
    """A recorder that dropped ranges would look fast, so the first run's traces are counted."""
    found = []
    for path in folder.rglob("*.pt.trace.json.gz"):
        with gzip.open(path) as trace:
            count, tail = 0, b""
            while block := trace.read(1 << 24):
                count += (tail + block).count(name)
                tail = (tail + block)[1 - len(name) :]
        found.append(count)
    if found != expected:
        sys.exit(f"the traces hold {found} ranges, not {expected}")


def count_instructions(command):
    counter = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--trace-children=yes"]
    counter += [f"--cachegrind-out-file={os.devnull}"]
    report = subprocess.run([*counter, *command], check=True, capture_output=True, text=True).stderr
    return sum(int(count.replace(",", "")) for count in re.findall(r"I +refs: +([\d,]+)", report))


def read_callgrind(path):
    text = path.read_text()
    events = re.search(r"^events: (.*)", text, re.M)[1].split()
    values = re.search(r"^totals: (.*)", text, re.M)[1].split()
    totals = dict.fromkeys(events, 0) | dict(zip(events, map(int, values), strict=False))
    allocators = r"^cfn=(?:[mc]alloc|realloc|aligned_alloc|\w*memalign)\ncalls=(\d+)"
    return totals | {"malloc": sum(map(int, re.findall(allocators, text, re.M)))}


def ratio(times, others):
    """Each time is divided by its neighbour's of the same repeat, which cancels slow drift."""
    return statistics.median(one / other for one, other in zip(times, others, strict=True))


def centre(times):
    """The median, and the interquartile range as a share of it."""
    low, median, high = statistics.quantiles(times, method="inclusive")
    return median, f"{(high - low) / median:.0%}"


def print_table(heads, rows):
    cells = [heads, *([f"{v:.2f}" if isinstance(v, float) else str(v) for v in r] for r in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for first, *rest in cells:
        print(first.ljust(widths[0]), *map(str.rjust, rest, widths[1:]), sep="  ")
    print(flush=True)


def describe_machine():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    name = model[1] if model else platform.machine()
    return f"{name}, cores {CORES}, load average {os.getloadavg()[0]:.1f}"
