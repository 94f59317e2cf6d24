"""Prints the numbers of the steps in which each mark lies."""

import collections
import sys

import traces

(trace,) = traces.load_all(sys.argv[1])
steps = collections.defaultdict(list)
for step in trace.slices(category="user_annotation"):
    if step.name.startswith("ProfilerStep#"):
        for mark in (piece for piece in step.walk() if piece.is_mark):
            steps[mark.name].append(step.name.partition("#")[2])
for name, numbers in steps.items():
    print(f"{name}:", *numbers)
