"""Writes the traces of report-tables.test into the current folder. Times are microseconds."""

import json
import random
from pathlib import Path

NODE = "autograd::engine::evaluate_function: "


def host(name, ts, dur, tid=1, cat="cpu_op", **args):
    where = {"pid": 9, "tid": tid, "ts": ts, "dur": dur}
    return {"ph": "X", "cat": cat, "name": name, **where, "args": args}


def scope(name, ts, dur, **args):
    return host(name, ts, dur, cat="user_annotation", **args)


def step(number, ts, dur):
    return scope(f"ProfilerStep#{number}", ts, dur)


def frame(name, ts, dur, tid=1):
    return host(name, ts, dur, tid, "python_function")


def numbered(name, ts, dur, number, tid=1):
    return host(name, ts, dur, tid, **{"Sequence number": number})


def launch(at, start, dur, name="gemm", tid=1):
    correlation = 10 * at + tid
    kernel = host(name, start, dur, 7, "kernel", correlation=correlation, stream=7, device=0)
    call = host("cudaLaunchKernel", at, 5, tid, "cuda_runtime", correlation=correlation)
    return [call, {**kernel, "pid": 0}]


def save(name, events, kind=None):
    ours = {"autoprof": {"version": 1, "window": {"step_kind": kind}}} if kind else {}
    Path(f"{name}.json").write_text(json.dumps({**ours, "traceEvents": events}))


def backward(prefix):
    return [
        step(1, 0, 40000),
        scope("forward", 0, 10000),
        frame("nn.Module: Net_0", 1, 9000),
        frame("nn.Module: ReLU_0", 2, 3),
        numbered("aten::size", 3, 1, 7),
        frame("nn.Module: Linear_0", 6, 100),
        numbered("aten::mm", 8, 50, 7),
        *launch(10, 20, 9900),
        scope("backward", 10000, 30000),
        numbered(prefix + "MmBackward0", 10010, 29900, 7, tid=2),
        *([numbered("MmBackward0", 10011, 29000, 7, tid=2)] if prefix else []),
        *launch(10020, 10030, 20000, tid=2),
        # A checkpoint runs the module again, inside the node.
        frame("nn.Module: Linear_0", 10100, 100, tid=2),
        *launch(10110, 30030, 9800, tid=2),
    ]


save("backward", backward(NODE))
save("backward_old", backward(""))

save(
    "frames",
    [
        frame("threading.py(359): wait", 0, 1000, tid=2),
        frame("train.py(1): <module>", 0, 1000),
        step(1, 100, 800),
        frame("nn.Module: Net_0", 200, 500),
        frame("net.py(7): forward", 210, 480),
        host("aten::mm", 300, 100),
        *launch(500, 510, 70),
    ],
)

save(
    "ahead",
    [
        e
        for s in range(5)
        for e in (step(s, 2000 * s, 1995), *launch(2000 * s + 20, 50 + 10000 * s, 10000))
    ],
)

save(
    "backlog",
    [
        launch(1, 0, 8000)[1],
        step(0, 0, 2000),
        *launch(10, 20, 5, "early copy"),
        *launch(20, 8000, 10000),
        step(1, 2000, 2000),
        *launch(2020, 18000, 10000),
    ],
)

# The GPU runs 300 us of each step's work only in the next step, and some whose launch is unknown.
save(
    "lagging",
    [
        *(step(s, 1000 * s, 1000) for s in range(4)),
        *(e for s in range(3) for e in launch(1000 * s + 10, 1000 * s + 20, 200)),
        *(e for s in range(3) for e in launch(1000 * s + 900, 1000 * s + 1000, 300, "late")),
        *(launch(1000 * s + 1, 1000 * s + 500, 100, "unknown")[1] for s in range(4)),
    ],
)

save("even", [step(s, 10000 * s, 1000 * (s + 1)) for s in range(4)])

save(
    "stub",
    [
        *(e for s in range(3) for e in (step(s, 1000 * s, 1000), host("aten::mm", 1000 * s, 900))),
        step(3, 3000, 9000),
        host("cudaDeviceSynchronize", 3010, 8000, cat="cuda_runtime"),
    ],
)


def blocked(tid, *spans):
    states = [[start, duration, "blocked"] for start, duration in spans]
    return {"ph": "M", "name": "thread_states", "pid": 9, "tid": tid, "args": {"states": states}}


save(
    "idle",
    [
        *(step(s, 1000 * s, 1000) for s in range(4)),
        host("sleep", 0, 4000, tid=2),
        blocked(2, (10, 1990), (2000, 2000)),
        *(host("read", 1000 * s, 1000, tid=3) for s in range(4)),
        blocked(3, *((1000 * s + 1, 999) for s in range(4))),
    ],
)

kinds = []
for s in range(200):
    kinds.append(step(s, 10000 * s, 5000 if s == 150 else 1000 + s))
    if s % 50 == 0:
        kinds.append(scope(f"eval#{s // 50}", 10000 * s + 6000, 3000, step=True))
save("kinds", kinds, "train")


def recursion(depth):
    """Another thread is in `descend` meanwhile, and its call is not a nested one."""
    events = []
    for s in range(6):
        at = 10000 * s
        events += [step(s, at, 9000), host("descend", at, 2000, tid=2)]
        events += [host("descend", at + 100, 5000) for _ in range(depth)]
        events += launch(at + 200, at + 210, 1000)
    return events


save("shallow", recursion(20))
save("deep", recursion(40))

ARGUMENTS = "(demo::half*, long, demo::half const*, float, int, int, unsigned long)"
FILLER = "_padding" * 12
names = [
    f"std::enable_if<(((4)>(0)))&&is<half>::packed, void>::type demo::blend<4>{ARGUMENTS}",
    f"void fast::scale<4>{ARGUMENTS}",
    f"void slow::scale<4>{ARGUMENTS}",
    *(f"tile{FILLER}_{a}{FILLER}_{b}{FILLER}" for a in ("half", "float") for b in ("nn", "tn")),
]
save("names", [e for i, name in enumerate(names) for e in launch(100 * i, 100 * i, 50 - i, name)])

save(
    "groups",
    [
        step(1, 0, 1000),
        host("matmul[block0.attention]", 0, 100, experts=8),
        host("helper", 10, 20),
        host("matmul[block1.attention]", 100, 200, experts=8),
        host("norm[block1.norm]", 300, 50, experts=2),
        host("operator[]", 400, 10),
    ],
)


def random_calls(rng, start, end, tid, depth, events):
    """Few names, so that they nest in themselves and are open on both threads at once."""
    while end - start > 40 and rng.random() < 0.8:
        stop = rng.randint(start + 20, end - 10)
        kind, name = rng.random(), rng.choice("abc")
        if tid == 2 and depth == 0:
            events.append(numbered(NODE + name, start, stop - start, rng.randrange(9), tid))
        elif kind < 0.3:
            events.append(frame(f"nn.Module: {name}_0", start, stop - start, tid))
        elif kind < 0.5:
            events.append(frame(f"{name}.py(1): f", start, stop - start, tid))
        else:
            events.append(numbered(name, start, stop - start, rng.randrange(9), tid))
        events += launch(start + 1, 100 * len(events), 90, tid=tid)
        random_calls(rng, start + 10, stop - 1, tid, depth + 1, events)
        start = stop + 1


Path("random").mkdir()
for seed in range(30):
    events = [step(1, 0, 100000), scope("backward", 50000, 50000)]
    for start, end, tid in [(1, 49999, 1), (50001, 99999, 1), (50001, 99999, 2)]:
        random_calls(random.Random(seed + start + tid), start, end, tid, 0, events)
    save(f"random/{seed}", events)
