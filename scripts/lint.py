"""Runs every linter on the files that git knows or would add, and fails if any complains."""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
TOOLS = ROOT / ".deps/tools/bin"
SOURCES = {".c", ".cpp", ".cu"}
HEADERS = {".h", ".hpp", ".cuh"}

Command = list[str | Path]


def project_files(paths: list[str]) -> list[Path]:
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *paths]
    names = subprocess.run(listing, check=True, capture_output=True, text=True).stdout.split("\0")
    return [Path(name) for name in names if Path(name).is_file()]


def is_shell(file: Path) -> bool:
    return file.suffix == ".sh" or bool(re.match(rb"#!.*\b(ba)?sh\n", file.read_bytes()))


def built_flags() -> dict[Path, list[str]]:
    """The flags of each file that CMake compiles; for the plugin, those for the last Clang."""
    flags = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags[Path(entry["file"])] = [*words[1 : words.index("-o")], "-Wno-error"]
    return flags


def plain_flags(file: Path, built: dict[Path, list[str]]) -> list[str]:
    """Flags for a file that a test or the plugin's Clang compiles."""
    flags = [f"-I{ROOT}/runtime/include", "-isystem/usr/include/eigen3", "-w"]
    cache = (BUILD / "CMakeCache.txt").read_text()
    flags += [
        f"-isystem{path}" for path in re.findall(r"^AUTOPROF_\w+_H_DIR:PATH=(/.*)", cache, re.M)
    ]
    flags += ["-std=gnu2x"] if file.suffix == ".c" else ["-std=gnu++20"]
    return flags


def tidy_commands(files: list[Path], llvm: str) -> list[Command]:
    built = built_flags()
    commands: list[Command] = []
    for file in sorted(files, key=lambda file: ROOT / file not in built):
        flags = built.get(ROOT / file) or plain_flags(file, built)
        commands.append([f"clang-tidy-{llvm}", "--quiet", file, "--", *flags])
    return commands


def commands_for(files: list[Path], llvm: str) -> list[Command]:
    python = [file for file in files if file.suffix == ".py"]
    linters: list[tuple[Command, list[Path]]] = [
        (
            [f"clang-format-{llvm}", "--dry-run", "--Werror"],
            [file for file in files if file.suffix in SOURCES | HEADERS],
        ),
        (["shellcheck", "--external-sources"], [file for file in files if is_shell(file)]),
        ([TOOLS / "ruff", "check"], python),
        ([TOOLS / "ruff", "format", "--diff"], python),
        ([TOOLS / "mypy", "--strict"], [file for file in python if file.parts[0] != "tests"]),
    ]
    commands = [[*linter, *chosen] for linter, chosen in linters if chosen]
    return commands + tidy_commands([file for file in files if file.suffix in SOURCES], llvm)


def passes(command: Command) -> bool:
    result = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    )
    if result.returncode != 0:
        print(f"{Path(command[0]).name} failed:\n{result.stdout}", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev lint", description=__doc__)
    parser.add_argument("--llvm", default="19", help="the major of clang-format and clang-tidy")
    parser.add_argument("paths", nargs="*", help="only these files and folders")
    options = parser.parse_args()

    os.chdir(ROOT)
    files = project_files(options.paths)
    if not files:
        parser.error(f"no file of the project is in {shlex.join(options.paths)}")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, commands_for(files, options.llvm)))
    print(f"lint: {results.count(True)} passed, {results.count(False)} failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
