"""Writes traces whose figures invite a conclusion that they do not bear out."""

from planted import Trace, loop


def timed(folder, times):
    loop(folder, lambda trace, number: trace.work("gemm", 1000 * times[number]), steps=len(times))


def sampled(folder, stall, samples, usual=100, state="running"):
    """Step 5 stalls in `state`. Samples of `parse` fall at the given times into the steps."""
    trace = Trace()
    taken = []
    for number in range(12):
        with trace.step(number):
            taken += [[trace.now + time, 1000, 0] for time in samples(number)]
            trace.work("serve", usual)
            if number == 5:
                trace.work("reload", stall)

    def describe(name, tid, **args):
        place = {"pid": 100, "tid": tid, "ts": 1000}
        trace.events.append({"ph": "M", "name": name, **place, "args": args})

    describe("code_stack", 0, id=0, hot=0, frames=[["parse", "a.c", 1, "a"]])
    describe("samples", 1, samples=taken)
    start = 1000 + 6 * usual
    around = [[1000, 6 * usual, "running"], [start + stall, 6 * usual, "running"]]
    describe("thread_states", 1, states=sorted([*around, [start, stall, state]]))
    trace.extra["options"] = {"run_id": "1", "sample_hz": "1000"}
    trace.save(folder)


timed("steady", [100] * 12)
timed("partly-slower", [100] * 4 + [104] + [120] * 7)
timed("skewed", [80] * 7 + [104] * 5)
sampled("one-sample", 1500, lambda n: [500] * (n == 5))
sampled("five-samples", 5000, lambda n: range(500, 5000, 1000) if n == 5 else [])
sampled("slight", 2000000, lambda _: [500], usual=1000, state="blocked")
