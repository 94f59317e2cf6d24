"""Writes jobs of two ranks as PyTorch records them, with gloo on a thread of its own."""

from contextlib import nullcontext

from planted import Trace


def job(folder, delay=0, marked=True, frames=False, lag=-300, transfer=500, build=0):
    """Rank 1 is late by `delay`. gloo's range ends `lag` after the wait. Times are microseconds."""
    traces = [Trace(rank) for rank in range(2)]

    def frame(trace, name):
        address = 0x7F0000 + 16 * (trace.rank + build)
        name = f"<built-in method {name} of object at {address:#x}>"
        return trace.range(name, "python_function") if frames else nullcontext()

    for number in range(12):
        for trace in traces:
            end = trace.now + 50000 + delay + 100 + transfer
            with trace.step(number):
                trace.work("aten::mm", 50000)
                if trace.rank == 1 and delay:
                    mark = trace.range("augment", "user_annotation") if marked else nullcontext()
                    with mark, frame(trace, "sleep"):
                        trace.now += delay
                trace.work("c10d::allreduce_", 100)
                length = end + lag - trace.now
                trace.add("user_annotation", "gloo:all_reduce", trace.now, length, tid=2)
                with frame(trace, "run_backward"):
                    trace.now = end
                trace.work("aten::add_", 1000)
    for trace in traces:
        trace.save(folder)


job("even")
job("even-frames", frames=True, transfer=20000)
job("even-frames-again", frames=True, transfer=30000, build=2)
job("late-end", 40000, lag=400)
job("marked", 40000)
job("marked-frames", 40000, frames=True)
job("unmarked", 40000, marked=False)
job("unmarked-frames", 40000, marked=False, frames=True, lag=400)
