"""Marks its steps through autoprof's C API, around calls of a C++ extension.

cmake -B build -DCMAKE_CXX_COMPILER=clang++ && cmake --build build
PYTHONPATH=build autoprof run --steps 5:8 -- python3 simulate.py
"""

from __future__ import annotations

import contextlib
import ctypes
import os
from collections.abc import Iterator

import heat  # type: ignore[import-not-found]


def find_runtime() -> ctypes.CDLL | None:
    """The copy that the extension loaded as it was imported, if profiling was asked for."""
    try:
        return ctypes.CDLL("libautoprof_rt.so.1", mode=os.RTLD_NOLOAD)
    except OSError:
        return None


RUNTIME = find_runtime()


@contextlib.contextmanager
def step(kind: str) -> Iterator[None]:
    if RUNTIME:
        RUNTIME.autoprof_next_step(kind.encode())
    try:
        yield
    finally:
        if RUNTIME:
            RUNTIME.autoprof_finish_step(kind.encode())


def counter(name: str, value: float) -> None:
    if RUNTIME:
        RUNTIME.autoprof_counter(name.encode(), ctypes.c_double(value))


def main() -> None:
    for _ in range(20):
        with step("cool"):
            left = heat.advance()
            counter("heat", left)
    print(f"heat left in the rod: {left:.1f}")


if __name__ == "__main__":
    main()
