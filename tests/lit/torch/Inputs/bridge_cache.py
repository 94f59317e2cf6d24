"""Runs a libtorch program with caches and compilers of every kind, in the current folder.

The bridge has been compiled into $XDG_CACHE_HOME, and the compiler here only copies it.
"""

import itertools
import os
import re
import subprocess
import sys
from pathlib import Path

import traces

HERE = Path.cwd()
numbers = itertools.count()


def start(**variables):
    folder = HERE / f"run-{next(numbers)}"
    given = {"AUTOPROF_STEPS": 1, "AUTOPROF_SHAPES": 1, "AUTOPROF_DIR": folder, "TMPDIR": HERE}
    given |= {"AUTOPROF_ACTIVITIES": "cpu,torch"} | variables
    environment = os.environ | {name: str(value) for name, value in given.items()}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return folder, subprocess.Popen(sys.argv[1:], env=environment, **pipes)


def finish(folder, process):
    """Returns whether operators have shapes, and the messages. They always have names."""
    output, messages = process.communicate()
    assert process.returncode == 0 and "gradient 256" in output, messages
    trace = traces.load(folder)
    forward, _ = trace.slices("aten::mm")
    has_shapes = "Input Dims" in forward.args
    assert has_shapes != any("get names only" in note for note in trace.info["notes"]), trace.info
    return has_shapes, messages


def expect_shapes(**variables):
    has_shapes, messages = finish(*start(**variables))
    assert has_shapes, messages


def expect_names(reason, **variables):
    has_shapes, messages = finish(*start(**variables))
    lines = [line for line in messages.splitlines() if "compiling the bridge" not in line]
    assert not has_shapes and len(lines) == 1 and re.search(reason, lines[0]), messages


def compiler(name, body):
    path = HERE / name
    path.write_text(f'#!/bin/sh\necho >> "$0.calls"\nfor output; do :; done\n{body}\n')
    path.chmod(0o755)
    return path


def calls_of(path):
    return len(Path(f"{path}.calls").read_text())


def compiled_bridge():
    """The cache may hold others, so the loader tells which is this program's."""
    _, messages = finish(*start(LD_DEBUG="files"))
    return re.search(r"file=(.*/torch-bridge-\w+\.so)", messages)[1]


copying = compiler("copying", f'sleep 0.5; cp "{compiled_bridge()}" "$output"')

# Of ranks that start at once, one compiles. After that no compiler is needed.
cache = HERE / "it's a cache"
ranks = [start(XDG_CACHE_HOME=cache, CXX=copying) for _ in range(3)]
assert all(finish(*rank)[0] for rank in ranks) and calls_of(copying) == 1
expect_shapes(XDG_CACHE_HOME=cache, PATH="/nowhere")

(bridge,) = cache.glob("autoprof/*.so")
bridge.write_text("damaged")
expect_names("delete that file to have it compiled again", XDG_CACHE_HOME=cache)

empty = HERE / "empty"
expect_names(r"no C\+\+ compiler is on PATH; install", XDG_CACHE_HOME=empty, PATH="/nowhere")
expect_names('CXX is "nothing", which is no program', XDG_CACHE_HOME=empty, CXX="nothing")

# A compiler that refuses the source is not asked again. One that was killed is.
old = compiler("old", "echo 'error: unknown standard' >&2; exit 1")
expect_names(r"status 1 \(error: unknown standard\); see", XDG_CACHE_HOME=empty, CXX=old)
expect_names("did not compile earlier; see", XDG_CACHE_HOME=empty, CXX=old)
killed = compiler("killed", "kill -9 $$")
for _ in range(2):
    expect_names("the next run tries again", XDG_CACHE_HOME=empty, CXX=killed)
assert (calls_of(old), calls_of(killed)) == (1, 2)

# Not even root can make a folder below a file.
homeless = {"XDG_CACHE_HOME": "", "HOME": copying, "CXX": copying}
expect_shapes(**homeless)
(fallback,) = HERE.glob("autoprof-cache-*")

# A library that others could have put there is not loaded.
fallback.chmod(0o777)
expect_names("cannot be written; set XDG_CACHE_HOME", **homeless)

# The same holds for a cache that the user has put where anyone may write, as in /tmp.
shared = HERE / "shared"
shared.mkdir()
shared.chmod(0o1777)
expect_shapes(XDG_CACHE_HOME=shared, CXX=copying)
(shared / "autoprof").chmod(0o777)
expect_names("cannot be written; set XDG_CACHE_HOME", XDG_CACHE_HOME=shared, CXX=copying)
