"""Replays a recorded trace's GPU work on the simulator.

`script TRACE` prints a scenario that launches the same work on the same streams, as a graph where
several pieces share a launch. `check EXPECTED NAME FOLDER` compares our export with the answers.
"""

import gzip
import json
import sys
from collections import defaultdict
from decimal import Decimal
from urllib.parse import quote

import gpu_work
import traces

OLD_NAMES = {"Kernel": "kernel", "Memcpy": "gpu_memcpy", "Memset": "gpu_memset"}
CALLS = {"Runtime", *gpu_work.CALLS}
PLACES = {"HtoD": "from=pinned to=gpu0", "DtoH": "from=gpu0 to=pinned"}


def command(event, stream):
    args = event["args"]
    common = f"stream={stream} ns={int(event['dur'] * 1000)}"
    category = OLD_NAMES.get(event["cat"], event["cat"])
    if category == "kernel":
        shape = [
            f"{key}={','.join(map(str, args[key]))}" for key in ("grid", "block") if key in args
        ]
        return " ".join(["launch", quote(event["name"], safe=""), common, *shape])
    if category == "gpu_memset":
        return f"fill {common} bytes={args['bytes']}"
    places = PLACES.get(event["name"].split()[1], "from=gpu0 to=gpu0")
    return f"copy {common} bytes={args['bytes']} {places}"


def script(path):
    with gzip.open(path) as file:
        events = json.load(file, parse_float=Decimal, strict=False)["traceEvents"]
    events = sorted((event for event in events if event["ph"] == "X"), key=lambda e: e["ts"])
    calls = {e["args"].get("correlation"): e["name"] for e in events if e["cat"] in CALLS}
    launches = defaultdict(list)
    for event in events:
        if OLD_NAMES.get(event["cat"], event["cat"]) in gpu_work.WORK:
            launches[event["args"]["correlation"]].append(event)

    setup, step = [], []
    for correlation, work in launches.items():
        stream = work[0]["args"]["stream"]
        lines = [command(event, stream) for event in work]
        call = calls.get(correlation)
        if call is None:
            step += ["fault no_api_record", *(f"  {line}" for line in lines)]
        elif "GraphLaunch" in call:
            setup += [f"begin-capture stream={stream}", *lines]
            setup += [f"end-capture {correlation} stream={stream}"]
            step += [f"replay {correlation} stream={stream}"]
        else:
            step += [f"{line} via=driver" if call.startswith("cuL") else line for line in lines]
    print(*setup, "step", "  sync", "step", "  range replay", sep="\n")
    print(*(f"    {line}" for line in step), sep="\n")


def totals(work):
    def of(category):
        return [one.slice for one in work if one.slice.category == category]

    def moved(pieces):
        size = sum(piece.args["bytes"] for piece in pieces)
        return {"count": len(pieces), "bytes": size, "total_us": sum(p.duration for p in pieces)}

    by_name = defaultdict(list)
    for kernel in of("kernel"):
        by_name[kernel.name].append(kernel.duration)
    top = sorted(by_name.items(), key=lambda item: (-sum(item[1]), item[0]))[:5]
    kernels = [one for one in work if one.slice.category == "kernel"]
    return {
        "kernel_count": len(kernels),
        "kernel_total_us": sum(one.slice.duration for one in kernels),
        "kernels_from_graph_launch": sum("Graph" in one.launch.call.name for one in kernels),
        "top_kernels": [{"name": n, "count": len(t), "total_us": sum(t)} for n, t in top],
        "memcpy": moved(of("gpu_memcpy")),
        "memset": moved(of("gpu_memset")),
    }


def check(expected, name, folder):
    with open(expected) as file:
        answers = json.load(file, parse_float=Decimal)["traces"][name]["plain"]
    trace = traces.load(folder)
    if trace.lost:
        sys.exit(f"{name}: lost {trace.lost}")
    ours = totals(gpu_work.joined(trace))
    wrong = [f"{key}: {ours[key]}, not {answers[key]}" for key in ours if ours[key] != answers[key]]
    if wrong:
        sys.exit("\n".join([name, *wrong]))
    print(f"{name}: {ours['kernel_count']} kernels, as expected")


if __name__ == "__main__":
    {"script": script, "check": check}[sys.argv[1]](*sys.argv[2:])
