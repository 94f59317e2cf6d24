"""Prints what each window of one step changed on the host, from windows that follow each other.

The change in each owner's share at the peak is from what that owner held before the window. Fails
if the pickle, the growth table and the trace's counter disagree.
"""

import gzip
import json
import pickle
import re
import sys
from collections import Counter
from pathlib import Path


def only(folder, pattern):
    (path,) = folder.glob(pattern)
    return path


def owners_at_peak(text):
    section = re.search(r"^Live at the peak.*\n((?:.+\n)*)", text, re.M)
    rows = [line.split() for line in section[1].splitlines()] if section else []
    owners = Counter()
    for row in rows:
        if row[0] != "(outside":
            owners[row[-5]] += int(row[-1])
    return owners


def main():
    before, reserved_before = Counter(), 0
    for folder in sorted(Path(sys.argv[1]).glob("*/*")):
        text = only(folder, "*.memory.txt").read_text()
        assert "Lost" not in text, text
        snapshot = pickle.loads(only(folder, "*.pickle").read_bytes())
        live, reserved, unowned = Counter(), 0, 0
        for segment in snapshot["segments"]:
            if not segment["frames"]:
                unowned += segment["total_size"]
                continue
            reserved += segment["total_size"]
            for block in segment["blocks"]:
                if block["state"] == "active_allocated":
                    live[block["frames"][0]["name"]] += block["size"]
        growth = live.total() - before.total()
        step, shown, unit = text.splitlines()[-1].split()
        assert abs(float(shown) * {"B": 1, "KiB": 1024}[unit] - growth) <= growth / 100, text

        peak = owners_at_peak(text)
        events = json.loads(gzip.decompress(only(folder, "*.gz").read_bytes()))["traceEvents"]
        changes = [event["args"] for event in events if event["name"] == "[memory]"]
        assert sum(change["Bytes"] for change in changes) == growth, changes
        assert max(change["Total Allocated"] for change in changes) == peak.total() + unowned

        shares = " ".join(f"{name}={size}" for name, size in sorted((peak - before).items()))
        print(
            f"{step}: allocated {growth:+}, reserved {reserved - reserved_before:+}, peak {shares}"
        )
        before, reserved_before = live, reserved


if __name__ == "__main__":
    main()
