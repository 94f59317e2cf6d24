"""Checks the memory snapshots under a path, and prints them for FileCheck.

    snapshot leak-step-5
    host: reserved 4096, allocated 1024
      live 1024 step#5 > forward
      alloc 1024 step#5 > forward
      free 512 step#4 > forward

Fails if there is none, or one breaks a rule of PyTorch's tools.
"""

import argparse
import pickle
import pickletools
import sys
from collections import Counter
from pathlib import Path

VIEWER_OPCODES = (
    "PROTO FRAME STOP MARK NONE NEWTRUE NEWFALSE BININT BININT1 BININT2 LONG1 BINFLOAT "
    "SHORT_BINUNICODE BINUNICODE EMPTY_LIST LIST APPEND APPENDS EMPTY_DICT DICT SETITEM SETITEMS "
    "EMPTY_TUPLE TUPLE TUPLE1 TUPLE2 TUPLE3 MEMOIZE BINPUT LONG_BINPUT BINGET LONG_BINGET"
)
SHOWN_ACTIONS = {"alloc": "alloc", "free_completed": "free", "oom": "oom"}


def load(path):
    data = path.read_bytes()
    unknown = {opcode.name for opcode, _, _ in pickletools.genops(data)} - set(
        VIEWER_OPCODES.split()
    )
    assert not unknown, f"the viewer cannot read {unknown}"
    snapshot = pickle.loads(data)
    for segment in snapshot["segments"]:
        reached = segment["address"]
        for block in segment["blocks"]:
            assert block["address"] == reached, f"blocks do not tile {segment}"
            reached += block["size"]
        assert reached == segment["address"] + segment["total_size"], (
            f"blocks do not fill {segment}"
        )
    return snapshot


def stack(frames, options):
    names = [
        f"{frame['name']} ({Path(frame['filename']).name}:{frame['line']})"
        if options.lines
        else frame["name"]
        for frame in reversed(frames)
    ]
    return " > ".join(names)


def show(path, options):
    snapshot = load(path)
    print("snapshot", path.parent.name)
    for name, device in snapshot["autoprof"]["devices"].items():
        segments = [segment for segment in snapshot["segments"] if segment["device"] == device]
        reserved = sum(segment["total_size"] for segment in segments)
        allocated = sum(segment["allocated_size"] for segment in segments)
        print(f"{name}: reserved {reserved}, allocated {allocated}")
        live = Counter()
        for block in (block for segment in segments for block in segment["blocks"]):
            if block["state"] == "active_allocated":
                live[stack(block["frames"], options)] += block["size"]
        for owner, size in sorted(live.items()):
            print(f"  live {size} {owner}")
        for entry in snapshot["device_traces"][device]:
            if action := SHOWN_ACTIONS.get(entry["action"]):
                stream = f" stream={entry['stream']}" if entry["stream"] else ""
                print(f"  {action} {entry['size']} {stack(entry['frames'], options)}{stream}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--lines", action="store_true", help="print each frame's file and line")
    options = parser.parse_args()
    paths = sorted(options.path.rglob("*.memory.pickle"))
    if not paths:
        sys.exit(f"{options.path}: no memory snapshot found")
    for path in paths:
        show(path, options)


if __name__ == "__main__":
    main()
