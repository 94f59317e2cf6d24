"""Runs every linter on the files that git knows or would add, and fails if any complains."""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
TOOLS = ROOT / ".deps/tools/bin"
WEB_TOOLS = ROOT / ".deps/web"
TORCH_HEADERS = ROOT / ".deps/pytorch/include"
SOURCES = {".c", ".cpp", ".cu"}
HEADERS = {".h", ".hpp", ".cuh"}

Command = list[str | Path]


def project_files(paths: list[str]) -> list[Path]:
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *paths]
    names = subprocess.run(listing, check=True, capture_output=True, text=True).stdout.split("\0")
    return [Path(name) for name in names if Path(name).is_file()]


def is_shell(file: Path) -> bool:
    return file.suffix == ".sh" or bool(re.match(rb"#!.*\b(ba)?sh\n", file.read_bytes()))


def built_units() -> dict[Path, Command]:
    """For each file that CMake compiles, clang-tidy's arguments. Files may share them."""
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    # The plugin is compiled for several Clangs; the newest comes last and wins.
    entries.sort(key=lambda entry: entry["file"])
    units: dict[Path, Command] = {}
    for entry in entries:
        # Clang does not know this flag of GCC's.
        words = [word for word in shlex.split(entry["command"]) if "-mstringop" not in word]
        unit = Path(entry["file"])
        arguments: Command = [unit, "--", *words[1 : words.index("-o")], "-w"]
        if unit.parent.name == "Unity":
            # Reading Clang's headers once instead of for each file saves minutes.
            for name in re.findall(r'#include "(.*)"', unit.read_text()):
                units[Path(name).resolve()] = ["--checks=-bugprone-suspicious-include", *arguments]
        else:
            units[unit.resolve()] = arguments
    return units


def needs_torch(file: Path) -> bool:
    return bool(re.search(rb"^#include <(ATen|c10|torch)/", file.read_bytes(), re.MULTILINE))


def loose_unit(file: Path, stubs: Path) -> Command | None:
    """The same for a file that a test or the plugin's Clang compiles, if it is one valid unit."""
    text = file.read_text(errors="replace")
    cache = (BUILD / "CMakeCache.txt").read_text()
    if re.search(r"RUN:.*(split-file| not %(clang|g)|-verify\b)", text):
        return None

    standards = re.findall(r"-std=(?:c|gnu)\+\+(\w\w)", text)
    standards += ["20"] if needs_torch(file) else []
    flags = ["-std=gnu2x" if file.suffix == ".c" else f"-std=gnu++{max(['17', *standards])}"]
    flags += ["-w", f"-I{ROOT}/runtime", f"-I{ROOT}/runtime/include", "-isystem/usr/include/eigen3"]
    flags += [f"-I{ROOT}/core", f"-I{ROOT}/tools", "-D_GNU_SOURCE"]
    flags += [f"-isystem{path}" for path in re.findall(r"AUTOPROF_\w+_H_DIR:PATH=(/.*)", cache)]
    if "<mpi.h>" in text:
        flags += [f"-isystem{path}" for path in re.findall(r"MPI_C_HEADER_DIR:PATH=(/.*)", cache)]
    if "<Python.h>" in text:
        flags += [f"-isystem{sysconfig.get_path('include')}"]
    if needs_torch(file):
        # The bridge is installed in one folder with the headers that it takes from core/format.
        flags += [f"-isystem{TORCH_HEADERS}", f"-isystem{TORCH_HEADERS}/torch/csrc/api/include"]
        flags += [f"-I{ROOT}/core/format"]
    if file.suffix == ".cu":
        if "AUTOPROF_NVCC-NOTFOUND" in cache:
            return None
        # Clang 19 asks for a header that CUDA 13 no longer has.
        (stubs / "texture_fetch_functions.h").touch()
        flags += ["--cuda-host-only", "-nocudainc", "-nocudalib", f"-idirafter{stubs}"]
        flags += ["-include", "__clang_cuda_runtime_wrapper.h"]
        # A kernel in a header cannot be made inline.
        return ["--checks=-misc-definitions-in-headers", file, "--", *flags]
    return [file, "--", *flags]


def tidy_commands(files: list[Path], llvm: str) -> list[Command]:
    if not TORCH_HEADERS.exists() and (with_torch := list(filter(needs_torch, files))):
        print("lint: until `./dev check-all` has installed PyTorch, clang-tidy skips", *with_torch)
        files = [file for file in files if file not in with_torch]
    built = built_units()
    stubs = BUILD / "lint"
    stubs.mkdir(exist_ok=True)
    units = {file: built.get(ROOT / file) or loose_unit(file, stubs) for file in files}
    if skipped := [str(file) for file, unit in units.items() if not unit]:
        print(
            "lint: clang-tidy skips what is meant to fail, is split first or needs nvcc:", *skipped
        )
    distinct = dict.fromkeys(tuple(unit) for unit in units.values() if unit)
    return [[f"clang-tidy-{llvm}", "--quiet", *unit] for unit in distinct]


def web_commands(files: list[Path]) -> list[Command]:
    """For the HTML report's scripts and styles, and the tests' scripts for Node."""
    if not files:
        return []
    if not WEB_TOOLS.exists():
        print(f"lint: Biome and TypeScript are skipped, as {WEB_TOOLS} is missing")
        return []
    # The `tsc` in bin/ works only in an activated environment.
    tsc: Command = [WEB_TOOLS / "bin/node", WEB_TOOLS / "lib/node_modules/typescript/bin/tsc"]
    projects = {file.parent for file in files if file.suffix == ".js"}
    biome: Command = [WEB_TOOLS / "bin/biome", "check", "--error-on-warnings", *files]
    return [biome, *([*tsc, "--project", project] for project in projects)]


def commands_for(files: list[Path], llvm: str, tidy: str) -> list[Command]:
    python = [file for file in files if file.suffix in {".py", ".pyi"}]
    linters: list[tuple[Command, list[Path]]] = [
        (
            [f"clang-format-{llvm}", "--dry-run", "--Werror", "--ferror-limit=3"],
            [file for file in files if file.suffix in SOURCES | HEADERS],
        ),
        (["shellcheck", "--external-sources"], [file for file in files if is_shell(file)]),
        ([TOOLS / "ruff", "check"], python),
        ([TOOLS / "ruff", "format", "--diff"], python),
        ([TOOLS / "mypy", "--strict"], [file for file in python if file.parts[0] != "tests"]),
    ]
    commands = [[*linter, *chosen] for linter, chosen in linters if chosen]
    commands += web_commands([file for file in files if file.suffix in {".js", ".cjs", ".css"}])
    return commands + tidy_commands([file for file in files if file.suffix in SOURCES], tidy)


def passes(command: Command) -> bool:
    result = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    )
    if result.returncode != 0:
        print(f"{Path(command[0]).name} failed:\n{result.stdout}", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev lint", description=__doc__)
    parser.add_argument("--llvm", default="19", help="the major of clang-format")
    parser.add_argument("--tidy", default="22", help="the major of clang-tidy")
    parser.add_argument("paths", nargs="*", help="only these files and folders")
    options = parser.parse_args()

    os.chdir(ROOT)
    files = project_files(options.paths)
    if not files:
        parser.error(f"no file of the project is in {shlex.join(options.paths)}")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, commands_for(files, options.llvm, options.tidy)))
    print(f"lint: {results.count(True)} passed, {results.count(False)} failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
