"""Builds the first release's runtime from the git history, for the benchmark to compare with."""

import re
import subprocess
from functools import cache
from pathlib import Path

COMMIT = "9d65b49"
NAME = f"release {COMMIT}"
ROOT = Path(__file__).resolve().parents[2]


@cache
def libraries(build):
    """The folder of its libraries, or None in a checkout that lacks the commit."""
    source, tree = build / "release/source", build / "release/build"
    if not source.exists():
        archive = subprocess.run(["git", "-C", ROOT, "archive", COMMIT], capture_output=True)
        if archive.returncode != 0:
            print(f"The {NAME} is skipped: it is not in this checkout's git history.\n")
            return None
        source.mkdir(parents=True)
        subprocess.run(["tar", "-x", "-C", source], input=archive.stdout, check=True)
    shared = r"^(?:AUTOPROF_CUDA_INCLUDE_DIRS|AUTOPROF_CLANG|CMAKE_CXX_COMPILER):.*"
    flags = [
        f"-D{line}" for line in re.findall(shared, (build / "CMakeCache.txt").read_text(), re.M)
    ]
    for command in (
        ["cmake", "-G", "Ninja", "-S", source, "-B", tree, "-DAUTOPROF_BUILD_COMMAND=OFF", *flags],
        ["cmake", "--build", tree, "--target", "autoprof_heap"],
    ):
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return tree / "lib"


def preloading(build):
    """The variables with which a program runs on the release's runtime, or None."""
    folder = libraries(build)
    return folder and {"LD_PRELOAD": str(folder / "libautoprof_rt.so.1")}
