"""Checks the traces under each path, and prints them as indented trees for FileCheck.

    trace train-step-5
    lost: none
    thread train
      ProfilerStep#5
        forward
          loss is finite (mark)
        backward (cut)
    counter loss: 0.5 0.25

Fails if a path holds no trace, or a trace is not strict JSON or not well nested.
"""

import argparse
import itertools
import json
import sys

import traces


def printable(text):
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def as_json(value):
    return printable(json.dumps(value, ensure_ascii=False, default=float))


def describe(piece, options):
    words = [printable(piece.name)]
    words += [f"({flag})" for flag in ("continued", "cut") if piece.args.get(flag)]
    if piece.is_mark:
        words.append("(mark)")
    if options.categories:
        words.append(f"<{piece.category}>")
    keys = piece.args if options.args else options.arg
    words += [f"{key}={as_json(piece.args[key])}" for key in keys if key in piece.args]
    return " ".join(words)


def tree(slices, options, depth=1):
    if options.depth is not None and depth > options.depth:
        return []
    blocks = [
        ["  " * depth + describe(piece, options), *tree(piece.children, options, depth + 1)]
        for piece in slices
    ]
    if not options.collapse:
        return [line for block in blocks for line in block]
    lines = []
    for (head, *rest), repeats in itertools.groupby(blocks):
        count = len(list(repeats))
        lines += [f"{head} x{count}" if count > 1 else head, *rest]
    return lines


def show(trace, options):
    print("trace", printable(trace.path.parent.name))
    print("lost:", " ".join(f"{cause}={count}" for cause, count in trace.lost.items()) or "none")
    for key in options.top:
        print(f"{key}: {as_json(trace.json.get(key))}")
    for row in trace.rows:
        print("thread", printable(row.name or str(row.tid)))
        print(*tree(row.roots, options), sep="\n")
    for name, values in trace.counters.items():
        print(f"counter {printable(name)}:", *values)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a trace, or a folder to search")
    add("--args", action="store_true", help="print all args, as key=JSON")
    add("--arg", action="append", default=[], metavar="KEY", help="print this arg")
    add("--categories", action="store_true", help="print categories, as <cpu_op>")
    add("--collapse", action="store_true", help="print equal neighbours once, as 'name x3'")
    add("--depth", type=int, help="print only this many levels")
    add("--top", action="append", default=[], metavar="KEY", help="print this top-level value")
    options = parser.parse_intermixed_args()

    sys.setrecursionlimit(100_000)
    for path in options.paths:
        files = traces.find(path)
        if not files:
            sys.exit(f"{path}: no trace found")
        for file in files:
            try:
                show(traces.Trace(file), options)
            except traces.TraceError as error:
                sys.exit(f"{file}: {error}")


if __name__ == "__main__":
    main()
