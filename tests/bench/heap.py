"""The contenders on the host's heap, and the proof that each did its work."""

import re
import sys

import release

UNTRACKED_PAIRS = 10_000_000
TRACKED_PAIRS = 500_000
MANY_BLOCKS = 65_536

GLIBC, IDLE, HEAPTRACK = "glibc", "autoprof, idle", "heaptrack"
RANGES, NATIVE = "autoprof, range stacks", "autoprof, native stacks"
RELEASED = f"{release.NAME}, range stacks"


def contenders(libraries, released_libraries):
    """The wrapper and the variables of each."""
    idle = {"LD_PRELOAD": str(libraries / "libautoprof_heap.so")}
    tracking = idle | {"AUTOPROF_ACTIVITIES": "cpu,heap", "AUTOPROF_STEPS": "0"}
    found = {
        GLIBC: ([], {}),
        IDLE: ([], idle),
        RANGES: ([], tracking),
        NATIVE: ([], tracking | {"AUTOPROF_NATIVE_STACKS": "1"}),
        # heaptrack gives its counts on stderr.
        HEAPTRACK: (["sh", "-c", 'heaptrack "$@" 2>&1', "sh"], {}),
    }
    if released_libraries:
        found[RELEASED] = (
            [],
            tracking | {"LD_PRELOAD": str(released_libraries / "libautoprof_heap.so")},
        )
    return found


def time_pair(bench, name, contender, threads, live):
    """The nanoseconds of one malloc and free. A tracker that dropped some would look fast."""
    pairs = UNTRACKED_PAIRS if name in (GLIBC, IDLE) else TRACKED_PAIRS
    with bench.run(contender, threads, pairs, live) as (output, folder):
        nanos, allocator = re.search(r"^pair: (\S+) ns from (.*)", output, re.M).groups()
        if ("libautoprof_heap" in allocator) != (name in (IDLE, RANGES, NATIVE, RELEASED)):
            sys.exit(f"{name}: malloc came from {allocator}")
        if name not in (GLIBC, IDLE):
            seen = count_of_heaptrack(output) if name == HEAPTRACK else count_of_ours(name, folder)
            if seen < threads * (pairs + live):
                sys.exit(f"{name} saw {seen} of {threads * (pairs + live)} allocations")
    return float(nanos)


def count_of_heaptrack(output):
    return int(re.search(r"^\s*allocations:\s*(\d+)", output, re.M)[1])


def count_of_ours(name, folder):
    (snapshot,) = folder.rglob("*.memory.pickle")
    stacks = snapshot.read_bytes()
    # Only a native frame has a parameter list.
    if b"replaceBlocks" not in stacks or (b"replaceBlocks(" in stacks) != (name == NATIVE):
        sys.exit(f"{name}: the snapshot has the wrong stacks")
    (summary,) = folder.rglob("*.memory.txt")
    totals = re.search(r"^host(?: +\S+ \w+){4} +([\d,]+) ", summary.read_text(), re.M)
    return int(totals[1].replace(",", ""))
