# A capture saves one window for each scope or call, under the rank's name.
# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: env AUTOPROF_QUIET=1 RANK=1 WORLD_SIZE=2 %package-python %s
import ctypes
import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import autoprof
from checks import raises, run_cases, tree


def case_scope_leaves_a_trace_a_snapshot_and_its_summary():
    runtime = ctypes.CDLL(autoprof._native.runtime_path)
    with autoprof.capture("flux", dir="traces", activities=["CPU", "GPU", "MEM"]) as capture:
        assert capture.paths == []
        with autoprof.range("denoise"):
            runtime.autoprof_pool_allocate(-1, ctypes.c_void_p(4096), ctypes.c_size_t(512), None)
    endings = {path.name.split(".", 2)[2]: path for path in capture.paths}
    assert set(endings) == {"pt.trace.json.gz", "summary.txt", "memory.pickle", "memory.txt"}
    for path in capture.paths:
        assert path.name.startswith("rank1.") and path.parent.name.endswith("-flux-0"), path
        assert path.is_relative_to(Path("traces").absolute())
    snapshot = pickle.loads(endings["memory.pickle"].read_bytes())
    assert [entry["size"] for entry in snapshot["device_traces"][0]] == [512]
    assert "denoise" in endings["memory.txt"].read_text() and "denoise" in capture.summary()


def case_decorator_saves_each_call():
    capture = autoprof.capture()

    @capture
    def generate(name):
        autoprof.mark(name)
        return name

    assert [generate("first"), generate("second")] == ["first", "second"]
    assert [tree(trace) for trace in capture.traces] == [["first"], ["second"]]
    assert capture.traces[1].parent.name.endswith("-generate-1")


def case_generator_is_one_window():
    capture = autoprof.capture("stream")

    @capture
    def stream():
        for name in "ab":
            yield autoprof.mark(name)

    list(stream())
    assert tree(*capture.traces) == ["a", "b"]


def case_disabled_one_records_nothing():
    @autoprof.capture("off", enabled=False, dir="never")
    def generate():
        return autoprof.is_recording()

    assert generate() is False and not Path("never").exists()


def case_captures_overlap_each_other_and_a_profile():
    with autoprof.profile() as profiler, autoprof.capture("outer") as outer:
        autoprof.mark("before")
        with autoprof.capture("inner") as inner:
            autoprof.mark("inside")
    assert tree(*inner.traces) == ["inside"]
    assert tree(*outer.traces) == tree(*profiler.traces) == ["before", "inside"]


def case_exception_passes_through_and_the_trace_is_saved():
    capture = autoprof.capture("failing")
    raises(ZeroDivisionError, "", capture(autoprof.range("divide")(lambda: 1 / 0)))
    assert tree(*capture.traces) == ["divide"]


def check_spin_is_work(capture):
    # Without thread states, the cause is unknown.
    budget = list(capture.load().budget)
    assert sum(row["us"] for row in budget if row["cause"] in ("host", "unknown")) > 5000, budget


def spin():
    end = time.thread_time() + 0.01
    while time.thread_time() < end:
        pass


def case_budget_is_of_the_thread_that_captures():
    capture = autoprof.capture("aside")
    thread = threading.Thread(target=capture(spin))
    thread.start()
    thread.join()
    check_spin_is_work(capture)


def case_budget_returns_from_a_thread_that_is_done():
    with ThreadPoolExecutor(1) as pool, autoprof.capture("return") as capture:
        pool.submit(autoprof.range("brief")(lambda: None)).result()
        spin()
    check_spin_is_work(capture)


def case_wrong_options_raise():
    raises(ValueError, "whole process", autoprof.capture(steps=3).start)
    raises(ValueError, "tpu", autoprof.capture(activities=["CPU", "tpu"]).start)
    raises(TypeError, "must be a str", autoprof.capture(3).start)


def case_summary_comes_from_a_dump_too():
    with autoprof.capture(outputs=["raw"]) as capture, autoprof.range("dumped"):
        pass
    assert [path.suffix for path in capture.paths] == [".dump"] and "dumped" in capture.summary()


run_cases()
