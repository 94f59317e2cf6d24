"""Prints the depth of a trace that is one chain of ranges."""

import sys

import traces

trace = traces.load(sys.argv[1])
(row,) = trace.rows
depth, level = 0, row.roots
while level:
    depth, level = depth + 1, level[0].children
print(f"depth {depth}, slices {len(trace.slices())}, lost {trace.lost}")
