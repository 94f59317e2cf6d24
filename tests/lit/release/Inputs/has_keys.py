"""Fails unless NEW has every key that OLD has, with a value of the same type.

Each is JSON or a pickle, plain or gzip'd. With --figures, both come from the same input, so what
was counted or measured must be equal too. Findings and verdicts are judgements, and may improve.
"""

import argparse
import gzip
import json
import math
import pickle
import sys
from pathlib import Path

JUDGEMENTS = {"findings", "stragglers", "notes", "verdict", "noise_us", "fails"}


def load(path):
    data = Path(path).read_bytes()
    if data.startswith(b"\x1f\x8b"):
        data = gzip.decompress(data)
    return pickle.loads(data) if ".pickle" in path else json.loads(data)


def type_name(value):
    return "number" if type(value) in (int, float) else type(value).__name__


def keys(value, path=""):
    """The paths to all values but nulls and notes. An event's has its phase and its category."""
    if value is not None and not path.endswith(".notes[]"):
        yield f"{path}: {type_name(value)}"
    if isinstance(value, dict):
        if "ph" in value:
            path += f"({value['ph']} {value.get('cat', value['name'])})"
        for key, member in value.items():
            yield from keys(member, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from keys(item, f"{path}[]")


def changes(old, new, path=""):
    """What `new` lacks of `old`. A list may gain rows and change their order."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old.keys() - JUDGEMENTS:
            if key in new:
                yield from changes(old[key], new[key], f"{path}.{key}")
            else:
                yield f"{path}.{key} is gone"
    elif isinstance(old, list) and isinstance(new, list):
        for index, row in enumerate(old):
            tries = (list(changes(row, other, f"{path}[{index}]")) for other in new)
            yield from min(tries, key=len, default=[f"{path}[{index}] is gone"])
    elif type_name(old) == type_name(new) == "number":
        if not math.isclose(old, new, abs_tol=0.002):
            yield f"{path} was {old} and is {new}"
    elif old is not None and old != new:
        yield f"{path} was {old!r} and is {new!r}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old")
    parser.add_argument("new")
    parser.add_argument("--figures", action="store_true")
    options = parser.parse_args()
    old, new = load(options.old), load(options.new)
    faults = [f"{key} is gone" for key in sorted(set(keys(old)) - set(keys(new)))]
    if options.figures:
        faults += changes(old, new)
    if faults:
        sys.exit("\n".join([f"against {options.old}:", *faults]))


if __name__ == "__main__":
    main()
