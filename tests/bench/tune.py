"""One round of `autoprof tune` on GoogleTest and its samples, with every function selected."""

import re
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SAMPLES = ["1", "2", "4", *(f"{number}_unittest" for number in (1, 2, 3, 4, 6, 7))]
PASSES = 100
PLAIN, EVERYTHING, TUNED = "no plugin", "everything selected", "after one round"
RECORDING = {
    "AUTOPROF_STEPS": f"1:{PASSES}",
    "AUTOPROF_OUTPUTS": "summary",
    "AUTOPROF_ROW_LIMIT": "-1",
}
# Nearly all the time is inside the first, and a third of it in the second.
HOLD_THE_TIME = ["testing::TestSuite::Run", "PreCalculatedPrimeTable::CalculatePrimesUpTo"]


def build_programs(compiler, build, googletest, folder):
    """The path of each contender."""
    sources = ["src/gtest-all.cc", *(f"samples/sample{name}.cc" for name in SAMPLES)]
    # Equal alignment keeps most of the linker's luck out of a difference of one percent.
    command = [
        compiler,
        "-O2",
        "-falign-functions=64",
        "-falign-loops=64",
        Path(__file__).with_name("suite.cpp"),
    ]
    command += [f"-I{googletest}", f"-I{googletest}/include", "-pthread"]
    command += [word for source in sources for word in ("-include", googletest / source)]
    rules = ["src=*", "step-begin=PassTimer::OnTestIterationStart"]
    selection = [f"-fplugin={build}/lib/libautoprof.so"]
    selection += [f"-fplugin-arg-autoprof-{rule}" for rule in rules]

    def compile_as(name, *flags):
        subprocess.run([*command, *flags, "-o", folder / name], check=True)
        return folder / name

    with ThreadPoolExecutor(1) as pool:
        plain = pool.submit(compile_as, "plain")
        everything = compile_as("everything", *selection)
    here = {"cwd": folder, "check": True, "stdout": subprocess.DEVNULL}
    variables = {"AUTOPROF_STEPS": "default", "AUTOPROF_QUIET": "1"}
    subprocess.run([everything, "--gtest_repeat=6"], env=variables, **here)
    subprocess.run([build / "bin/autoprof", "tune", "-o", "skip.list"], **here)
    tuned = compile_as("tuned", *selection, f"-fplugin-arg-autoprof-list={folder}/skip.list")
    return {PLAIN: plain.result(), EVERYTHING: everything, TUNED: tuned}


def time_pass(bench, name, contender):
    """The median nanoseconds of a recorded pass. One that recorded nothing would look fast."""
    with bench.run(contender, f"--gtest_repeat={PASSES + 1}") as (output, folder):
        summary = "".join(path.read_text() for path in folder.rglob("*.summary.txt"))
    for function in HOLD_THE_TIME if name == TUNED else []:
        if not re.search(rf"^{function} ", summary, re.M):
            sys.exit(f"{name}: the summary lacks {function}")
    return statistics.median(map(int, re.findall(r"^pass: (\d+)", output, re.M)[1:]))
