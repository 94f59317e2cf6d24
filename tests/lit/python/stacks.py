# With python_stacks, each call of a Python function in a window is a range.
#
# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: %package-python %s
# RUN: %show-trace out --categories | FileCheck %s
#
# CHECK:      ProfilerStep#1
# CHECK-NEXT: {{^}}    stacks.py([[#]]): work <python_function>
# CHECK-NEXT: {{^}}      stacks.py([[#]]): numbers
# CHECK-NEXT: {{^}}      stacks.py([[#]]): leaf
# CHECK-NEXT: {{^}}      stacks.py([[#]]): numbers
# CHECK-NEXT: {{^}}      guarded <cpu_op>
# CHECK-NEXT: {{^}}        stacks.py([[#]]): fail
# CHECK-NEXT: {{^}}          stacks.py([[#]]): leaf
# CHECK-NEXT: {{^}}      stacks.py([[#]]): leaf
# CHECK-NOT:  .py(

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import autoprof
import traces


def leaf():
    pass


def numbers():
    yield 1


def fail():
    leaf()
    raise KeyError


def work():
    for _ in numbers():
        leaf()
    try:
        with autoprof.range("guarded"):
            fail()
    except KeyError:
        leaf()


def is_hooked():
    if hasattr(sys, "monitoring"):
        return any(sys.monitoring.get_tool(tool) for tool in range(6))
    return bool(sys.getprofile() or threading.getprofile())


def calls_of(recording, name):
    (trace,) = map(traces.Trace, recording.traces)
    return sum(piece.name.endswith(f"): {name}") for piece in trace.slices())


with autoprof.profile(steps="1", python_stacks=True, dir="out", activities="cpu") as profiler:
    for _ in range(3):
        work()
        profiler.step()
    assert not is_hooked()

with autoprof.capture("plain", quiet=True, dir="others") as capture:
    assert not is_hooked()
    work()
assert calls_of(capture, "leaf") == 0

# A function that waits has a row in the table of waits.
with autoprof.capture("wait", quiet=True, python_stacks=True, dir="others", row_limit=-1) as wait:
    threading.Event().wait(0.05)
has_states = any(row.get("blocked_us") for row in wait.load().ranges)
assert not has_states or "): wait" in wait.summary().partition("Waits, in self time")[2]
largest = max(wait.load().budget, key=lambda row: row["us"])
assert largest["range"].endswith("): wait"), largest

# Threads that are older than the window, and younger.
with ThreadPoolExecutor(1) as pool:
    pool.submit(leaf).result()
    with autoprof.capture("threads", quiet=True, python_stacks=True, dir="others") as capture:
        pool.submit(leaf).result()
        thread = threading.Thread(target=leaf)
        thread.start()
        thread.join()
    assert calls_of(capture, "leaf") == 2

    # The main thread runs no Python meanwhile, so it cannot be the one that starts the reports.
    def record():
        with autoprof.capture("aside", quiet=True, python_stacks=True, dir="others") as capture:
            leaf()
        return capture

    assert calls_of(pool.submit(record).result(), "leaf") == 1
