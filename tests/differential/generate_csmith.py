"""Puts marks at random on the functions, loops and blocks of a program from Csmith."""

import re
import subprocess
import tempfile

from program import Generator, Program

FUNCTION = re.compile(r"static .*\bfunc_\d+\(.*\)$")
LOOP = re.compile(r"\s+for \(")
BLOCK = re.compile(r"\s+\{ /\* block id")


def generate(seed: int) -> Program:
    # Csmith leaves a file in its working directory.
    with tempfile.TemporaryDirectory() as folder:
        command = ["csmith", "--seed", str(seed), "--max-funcs", "5", "--max-block-depth", "3"]
        text = subprocess.run(
            command, cwd=folder, check=True, capture_output=True, text=True
        ).stdout
    generator = Generator(seed)
    lines = ["#include <autoprof/attributes.h>"]
    for line in text.splitlines():
        if FUNCTION.match(line) or LOOP.match(line):
            lines.append(
                generator.pick("", "", "AUTOPROF_RANGE", "AUTOPROF_RANGE", "AUTOPROF_STEP")
            )
        elif BLOCK.match(line):
            lines.append(generator.bare_mark())
        lines.append(line)
    return Program("\n".join(lines), ".c", ["-I/usr/include/csmith"])
