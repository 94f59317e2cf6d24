"""Checks the GPU's part of each trace under a folder, and prints one line for each piece of work:

    trace scenario-step-1
    lost: none
    ProfilerStep#1/forward: cudaLaunchKernel -> gemm(float*, int), 100 us
    work: 1

Equal neighbours are printed once, as "... x3".
"""

import argparse
import itertools
import sys

import gpu_work
import traces
from show_trace import as_json, printable


def describe(work, options):
    piece, launch = work.slice, work.launch
    origin = "no launch"
    if launch:
        thread = [] if launch.row.tid == launch.row.pid else [f"[{launch.row.name}]"]
        path = "/".join([*thread, *(outer.name for outer in launch.ranges)])
        origin = f"{path or 'no range'}: {launch.call.name}"
    words = [printable(f"{origin} -> {piece.name}, {piece.duration:.0f} us")]
    words += [f"{key}={as_json(piece.args[key])}" for key in options.arg if key in piece.args]
    if launch and piece.start < launch.call.start:
        words.append("(before its launch)")
    if options.overruns and launch and launch.ranges and piece.end > launch.ranges[0].end:
        words.append("(past its step)")
    return " ".join(words)


def show(trace, options):
    print("trace", trace.path.parent.name)
    print("lost:", " ".join(f"{cause}={count}" for cause, count in trace.lost.items()) or "none")
    if options.notes:
        for note in trace.info["notes"]:
            # This one depends on the machine, and says nothing of the GPU.
            if "Performance events would give more" not in note:
                print("note:", note)
    work = gpu_work.joined(trace)
    lines = [describe(one, options) for one in work]
    for line, repeats in itertools.groupby(sorted(lines) if options.sort else lines):
        count = len(list(repeats))
        print(f"{line} x{count}" if count > 1 else line)
    print("work:", len(work))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("folder")
    add("--arg", action="append", default=[], metavar="KEY", help="print this arg")
    add("--notes", action="store_true", help="print the trace's notes")
    add("--overruns", action="store_true", help="mark work that ends after its outermost range")
    add("--sort", action="store_true", help="order the lines by text, not by launch")
    options = parser.parse_args()

    files = traces.find(options.folder)
    if not files:
        sys.exit(f"{options.folder}: no trace found")
    for file in files:
        try:
            show(traces.Trace(file), options)
        except traces.TraceError as error:
            sys.exit(f"{file}: {error}")


if __name__ == "__main__":
    main()
