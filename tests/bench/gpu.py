"""Saves a million simulated kernels. The figures say nothing about a GPU."""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import release
from runner import print_table, ratio

KERNELS = 1_000_000
KERNELS_IN_STEP = 1000
COUNT_KERNELS = Path(__file__).resolve().parents[1] / "lit/cuda/Inputs/count_kernels.py"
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


def run(sim, kernels, variables, check=False):
    """CPU seconds from the window's end until it is saved; peak MiB; MiB of the raw file."""
    steps = kernels // KERNELS_IN_STEP
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "script.txt")
        script.write_text(SCRIPT.format(steps=steps))
        variables = variables | {"LD_LIBRARY_PATH": str(sim / "lib"), "AUTOPROF_DIR": folder}
        variables |= {"AUTOPROF_QUIET": "1", "AUTOPROF_STEPS": f"0:{steps}"}
        # A child of this process would start with Python's own size as its peak.
        peak_file = Path(folder, "peak")
        settings = [f"{name}={value}" for name, value in variables.items()]
        command = ["time", "-f", "%M", "-o", peak_file, "env", "-i", *settings]
        output = subprocess.check_output([*command, sim / "scenario", script])
        peak = int(peak_file.read_text()) / 1024
        if check:
            found = subprocess.check_output([sys.executable, COUNT_KERNELS, folder], text=True)
            if not found.startswith(f"{kernels} in the trace + 0 lost"):
                sys.exit(f"of {kernels} kernels, there are {found}")
        raw = sum(path.stat().st_size for path in Path(folder).rglob("*.dump"))
    return float(output), peak, raw / 2**20


def measure(bench):
    sim = bench.build / "tests/sim"
    if not (sim / "scenario").exists():
        print("The GPU part is skipped: the simulator is not built, for want of CUDA 13.\n")
        return
    contenders = {"autoprof": {}}
    if variables := release.preloading(bench.build):
        contenders[release.NAME] = variables
    _, floor, _ = run(sim, KERNELS_IN_STEP, {})
    # A raw file is the log as it is.
    _, _, log = run(sim, KERNELS, {"AUTOPROF_OUTPUTS": "raw"})

    seconds, peaks = ({name: [] for name in contenders} for _ in range(2))
    for repeat in range(min(bench.repeats, 7)):
        for name, variables in contenders.items():
            time, peak, _ = run(sim, KERNELS, variables, check=repeat == 0)
            seconds[name].append(time)
            peaks[name].append(peak - floor)
    print_table(
        ["A million simulated kernels", "CPU seconds to save", "peak MiB"],
        [[name, statistics.median(seconds[name]), max(peaks[name])] for name in contenders],
    )
    print(f"The log takes {log:.0f} MiB of autoprof's peak.\n")
    bench.judge("a million kernels: MiB beyond the log", max(peaks["autoprof"]) - log, "<=", 64)
    if release.NAME in contenders:
        share = ratio(seconds["autoprof"], seconds[release.NAME])
        bench.judge(f"a million kernels: time against the {release.NAME}", share, "<=", 0.5)
