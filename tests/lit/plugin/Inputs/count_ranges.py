"""Prints how often and how deep each range occurs in a trace, and then the losses."""

import sys
from collections import Counter

import traces

trace = traces.load(sys.argv[1])
calls: Counter[str] = Counter()
deepest: Counter[str] = Counter()
pending = [(root, 1) for row in trace.rows for root in row.roots]
while pending:
    piece, depth = pending.pop()
    calls[piece.name] += 1
    deepest[piece.name] = max(deepest[piece.name], depth)
    pending += [(child, depth + 1) for child in piece.children]
for name in sorted(calls):
    print(f"{name}: {calls[name]} calls, {deepest[name]} deep")
for cause, count in trace.lost.items():
    print(f"{cause}: {count}")
