"""Runs the same steps under torch.profiler and under autoprof, and compares the two traces.

same_operators.py FOLDER [DISTILGPT2]
"""

import json
import sys
from pathlib import Path

import autoprof
import torch
import traces
from workloads import convolution, generation, odd_inputs, run, transformer

FOLDER = Path(sys.argv[1])


def operators_in(events):
    """In the order of their begins, without what only autoprof has, such as modules."""
    found = [
        event
        for event in events
        if event["ph"] == "X" and event["cat"] in ("cpu_op", "user_annotation")
        if not event["name"].startswith("ProfilerStep#")
    ]
    return sorted(found, key=lambda event: (event["ts"], -event["dur"]))


def descriptions(operators):
    numbers = [event["args"].get("Sequence number") for event in operators]
    first = min((number for number in numbers if number is not None), default=0)
    for event, number in zip(operators, numbers, strict=True):
        keys = ("Input Dims", "Input type", "Concrete Inputs", "Fwd thread id")
        arguments = {key: event["args"].get(key) or None for key in keys}
        yield event["name"], event["cat"], None if number is None else number - first, arguments


def links(events, operators):
    """The places, among the operators, of both ends of each arrow from forward to backward."""
    place = {event["ts"]: index for index, event in enumerate(operators)}
    ends = {}
    for event in events:
        if event.get("cat") == "fwdbwd":
            ends.setdefault(event["id"], {})[event["ph"]] = place[event["ts"]]
    return sorted((pair["s"], pair["f"]) for pair in ends.values() if len(pair) == 2)


def warmed(step):
    run(step)
    return step


def compare(make_step, *arguments):
    name = make_step.__name__
    # An optimizer's scalars change from step to step, so each profiler gets a model of its own.
    step = warmed(make_step(*arguments))
    with torch.profiler.profile(record_shapes=True) as theirs:
        run(step)
    their_path = FOLDER / f"{name}.json"
    theirs.export_chrome_trace(str(their_path))
    step = step if make_step is generation else warmed(make_step(*arguments))
    with autoprof.profile(dir=FOLDER / name, shapes=True, quiet=True):
        run(step)

    their_events = json.loads(their_path.read_text())["traceEvents"]
    ours = traces.load(FOLDER / name)
    assert ours.rows and not ours.lost, ours.lost
    wanted, found = operators_in(their_events), operators_in(ours.events)
    for one, other in zip(descriptions(wanted), descriptions(found), strict=True):
        assert one == other, f"{name}:\nPyTorch  {one}\nautoprof {other}"
    arrows = links(ours.events, found)
    assert links(their_events, wanted) == arrows, f"{name}: the arrows differ"
    print(f"{name}: {len(found)} operators and {len(arrows)} arrows agree")


for make in (transformer, convolution, odd_inputs):
    compare(make)
if len(sys.argv) > 2:
    compare(generation, sys.argv[2])
