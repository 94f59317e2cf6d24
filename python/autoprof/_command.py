"""Runs the command, which reads every format and makes every report."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from . import _paths
from ._options import text_of


def _words(subcommand: str, paths: Sequence[Path], flags: Mapping[str, object]) -> list[str]:
    words = [os.fspath(_paths.command()), subcommand]
    for name, value in flags.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            words.append(flag)
        elif value is not None and value is not False:
            words.append(f"{flag}={text_of(value)}")
    # An absolute path cannot be taken for a flag.
    return words + [os.path.abspath(path) for path in paths]


def lines(subcommand: str, paths: Sequence[Path], flags: Mapping[str, object]) -> Iterator[str]:
    """What it prints, as that comes. Raises ValueError with its message if it refuses the input."""
    # They take long to import, and most programs never get here.
    import subprocess
    import tempfile

    # Under `autoprof run`, these would have the command profiled as a part of the job.
    environment = {
        name: value
        for name, value in os.environ.items()
        if not (name.startswith("AUTOPROF_") or name == "LD_PRELOAD")
    }
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as errors:
        with subprocess.Popen(
            _words(subcommand, paths, flags),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            env=environment,
            encoding="utf-8",
            errors="replace",
        ) as process:
            yield from process.stdout or ()
        errors.seek(0)
        said = errors.read()
    if process.returncode == 2:
        raise ValueError(said.strip().removeprefix("autoprof: "))
    if process.returncode != 0:
        raise RuntimeError(f"autoprof {subcommand} ended with status {process.returncode}\n{said}")
    sys.stderr.write(said)


def output(subcommand: str, paths: Sequence[Path], flags: Mapping[str, object]) -> str:
    return "".join(lines(subcommand, paths, flags))
