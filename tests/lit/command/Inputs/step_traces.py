"""Writes traces whose steps differ in known ways: step_traces.py makes a folder for each case."""

import json
import random
from pathlib import Path

from planted import Trace, loop, on_cpu, on_gpu


def timed(folder, steps, **ranges):
    """Each range's time is a function of the step's number."""

    def body(trace, number):
        for name, time in ranges.items():
            if time(number):
                trace.work(name, round(time(number)))

    loop(folder, body, steps)


def foreign(folder, trace):
    """As PyTorch's profiler would write it."""
    Path(folder).mkdir()
    Path(folder, "trace.json").write_text(json.dumps({"traceEvents": trace.events}))


def outliers():
    def two_threads(trace, number):
        extra = 100_000 if number == 5 else 0
        trace.add("cpu_op", "work", trace.now + 1, 20_000 + extra, tid=2)
        trace.work("work", 2000 + extra)
        trace.work("barrier", 18_010)

    def other_thread(trace, number):
        extra = 100_000 if number == 5 else 0
        trace.add("cpu_op", "decode", trace.now + 1, 20_000 + extra, tid=2)
        trace.work("barrier", 20_010 + extra)

    def beside_poller(trace, number):
        polls = 100 if number == 5 else 10
        for poll in range(polls):
            trace.add("cpu_op", "poll", trace.now + 1 + 1000 * poll, 900, tid=2)
        trace.now += 1000 * polls

    def runs_ahead(trace, number):
        on_gpu(trace, number, host=10)
        if number % 10 in (2, 7) and number != 12:
            trace.sync()

    def slow_kernel(trace, number):
        on_gpu(trace, number, kernel=5000 if number == 5 else 1000, host=10)

    loop("outlier", lambda t, n: on_cpu(t, n, forward=34000 if n == 6 else 4000))
    loop("outlier-of-3", lambda t, n: on_cpu(t, n, forward=34000 if n == 0 else 4000), steps=3)
    timed("outlier-late", 6000, serve=lambda _: 10, reload=lambda n: 300_000 * (n == 5000))
    timed(
        "outlier-among-others",
        40,
        serve=lambda n: 30_000 if n in (4, 31) else 10_000,
        reload=lambda n: {9: 100_000, 17: 60_000}.get(n, 0),
    )
    loop("outlier-on-two-threads", two_threads)
    loop("outlier-on-other-thread", other_thread)
    loop("outlier-beside-poller", beside_poller)
    loop("outlier-on-gpu", slow_kernel)
    loop("none-host-ahead", runs_ahead, steps=30)

    # The first step's last kernel queues behind work from before the trace.
    trace = Trace()
    for number in range(5):
        with trace.step(number):
            trace.launch("copy", 100, stream=8 if number == 0 else 7)
            trace.gpu_free = max(trace.gpu_free, trace.now + 17_000)
            trace.launch("gemm", 3000)
            trace.now += 10_000
    trace.save("none-gpu-lags")


def kinds():
    trace = Trace()
    for number in range(12):
        with trace.range(f"train#{number}", "user_annotation", step=True):
            trace.work("learn", 10_000)
        if number in (4, 9):
            with trace.range(f"validate#{number}", "user_annotation", step=True):
                trace.work("score", 40_000)
    trace.save("none-two-kinds")

    trace = Trace()
    for number in range(2):
        with trace.step(number):
            trace.work("learn", 10_000)
    with trace.step(2):
        trace.now += 20
    foreign("none-stub", trace)


def patterns():
    noise = random.Random(1)

    def steady(time):
        return lambda _: time * noise.gauss(1, 0.02)

    def every(period, time):
        return lambda n: time * (n % period == period - 1)

    timed("periodic-2", 12, learn=steady(10_000), update=every(2, 10_000))
    timed("periodic-10", 50, learn=steady(10_000), checkpoint=every(10, 50_000))
    timed("trend", 40, learn=steady(10_000), attend=lambda n: 1000 + 250 * n)
    timed("trend-curved", 200, learn=steady(10_000), attend=lambda n: 1000 + n * n)
    loop("trend-on-gpu", lambda t, n: on_gpu(t, n, kernel=1000 + 50 * n, host=10), steps=20)
    timed(
        "all-three",
        100,
        learn=steady(10_000),
        attend=lambda n: 1000 + 100 * n,
        checkpoint=every(10, 70_000),
        reload=lambda n: 200_000 * (n == 42),
    )
    timed("none-jump", 40, learn=lambda n: steady(10_000 if n < 20 else 13_000)(n))
    timed("none-warm-up", 40, learn=lambda n: steady(10_000 + 4000 * 0.7**n)(n))
    timed("none-levels-off", 40, learn=lambda n: steady(10_000 + 500 * min(n, 8))(n))


def noise():
    """Runs without a pattern, whose disturbances last for some steps. A third jump by 20% once."""
    for seed in range(300):
        chance = random.Random(seed)
        trace = Trace(host=f"node{seed}")
        load = 0
        steps = chance.choice([8, 12, 30, 100])
        jump = chance.randrange(steps) if seed % 3 == 0 else steps
        for number in range(steps):
            load = 0.6 * load + chance.gauss(0, 0.05)
            time = (10_000 if number < jump else 12_000) * (1 + abs(load))
            with trace.step(number):
                trace.now += round(time * (3 if chance.random() < 0.03 else 1))
        trace.save(f"noise/{seed}")


if __name__ == "__main__":
    outliers()
    kinds()
    patterns()
    noise()
