"""Checks a merged trace against those it came from, and prints the order of its `turn` ranges."""

import sys
from collections import Counter, defaultdict

import traces


def on_unix_clock(trace):
    base = trace.json.get("baseTimeNanoseconds", 0)
    return Counter(
        (event["ph"], event["name"], event["tid"], base + 1000 * event["ts"], event.get("dur"))
        for event in trace.events
        if event["ph"] != "M"
    )


def labels(trace, what, key):
    return {e["pid"]: e["args"][key] for e in trace.events if e["name"] == what}


merged = traces.Trace(sys.argv[1])
names = labels(merged, "process_name", "name")
order = labels(merged, "process_sort_index", "sort_index")
ranks = {pid: source["rank"] for source in merged.info["merged"] for pid in source["pids"].values()}
for pid in sorted(names, key=order.get):
    print("process", names[pid])

turns = sorted(merged.slices("turn"), key=lambda turn: turn.start)
print("order", *(ranks[turn.event["pid"]] for turn in turns))

given = sum(map(on_unix_clock, traces.load_all(sys.argv[2])), Counter())
assert on_unix_clock(merged) == given

arrows = defaultdict(list)
for event in merged.events:
    if event["ph"] in "sf":
        arrows[event["id"]].append(ranks[event["pid"]])
assert all(len(set(ends)) == 1 for ends in arrows.values()), arrows
print(given.total(), "events kept,", len(arrows), "arrows")
