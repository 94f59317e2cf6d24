# Ranges nest as the program does, through generators, tasks and threads.
# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: env AUTOPROF_QUIET=1 %package-python %s 2>&1 | count 0
import asyncio
import contextlib
import copy
import inspect
import threading
import weakref

import autoprof
import traces
from checks import raises, run_cases, tree


def recorded(function):
    with autoprof.capture() as capture:
        function()
    assert not traces.load(*capture.traces).lost
    return capture.traces[0]


def case_scopes_and_decorators_nest():
    kept = copy.deepcopy(autoprof.range("kept"))

    class Model:
        @autoprof.range
        def forward(self, x, *, scale=2):
            """Its own words."""
            with kept, kept:
                return self.make() * x * scale

        @autoprof.range("made")
        @classmethod
        def make(cls):
            autoprof.mark("mark")
            return 1

    def work():
        assert Model().forward(3, scale=4) == 12

    assert tree(recorded(work)) == [
        "Model.forward",
        "  kept",
        "    kept",
        "      made",
        "        mark",
    ]
    assert Model.forward.__doc__ == "Its own words."
    assert str(inspect.signature(Model.forward)) == "(self, x, *, scale=2)"
    raises(TypeError, "must be a str", lambda: autoprof.range(3))
    raises(TypeError, "decorates functions", lambda: autoprof.range("class")(Model))


def case_names_stay_text():
    names = ['"é\\ 名', "lone \udc80", "x" * 500]

    def work():
        for name in names:
            autoprof.range_push(name)
            autoprof.range_pop(name)

    assert tree(recorded(work)) == [names[0], "lone \\udc80", names[2]]


def case_arguments_metrics_and_counters():
    def work():
        with autoprof.range("call"):
            for name, value in {
                "n": -3,
                "large": 2**63,
                "huge": 2**70,
                "x": 0.5,
                "on": True,
            }.items():
                autoprof.arg(name, value)
            autoprof.metric("flops", 2)
            autoprof.metric("flops", 3)
            autoprof.counter("loss", 1.5)

    trace = traces.load(recorded(work))
    (call,) = trace.slices("call")
    expected = {"n": -3, "large": 2**63, "huge": str(2**70), "x": 0.5, "on": "True"}
    assert call.args["arguments"] == expected, call.args
    assert call.args["metrics"] == {"flops": 5} and trace.counters == {"loss": [1.5]}


def case_generator_is_charged_only_while_it_runs():
    class Batch:
        pass

    @autoprof.range("load")
    def load():
        try:
            yield (yield Batch())
        except KeyError:
            return "caught"

    def work():
        generator = load()
        assert weakref.ref(next(generator))() is None
        autoprof.mark("consumer")
        assert generator.send(7) == 7
        raises(StopIteration, "caught", lambda: generator.throw(KeyError()))

    assert inspect.isgeneratorfunction(load)
    assert tree(recorded(work)) == ["load", "consumer", "load", "load"]


def case_interleaved_scopes_of_one_name_end_their_own_ranges():
    def task(label):
        with autoprof.range("task"):
            autoprof.arg("label", label)
            yield

    def work():
        first, second = task("first"), task("second")
        next(first), next(second), next(first, None)
        autoprof.mark("between")
        next(second, None)

    trace = traces.load(recorded(work))
    first = trace.slices("task")[0]
    assert first.args["arguments"] == {"label": "first"}
    assert first.end < trace.slices("between")[0].start


def case_tasks_overlap_on_rows_of_their_own():
    shared = autoprof.range("request")

    async def request(done):
        async with shared:
            await done.wait()

    @autoprof.range("tokens")
    async def tokens():
        yield 1
        yield 2

    @autoprof.range("serve")
    async def serve():
        events = [asyncio.Event(), asyncio.Event()]
        tasks = [asyncio.create_task(request(event)) for event in events]
        await asyncio.sleep(0)
        for event, task in zip(events, tasks, strict=True):
            event.set()
            await task
        assert [token async for token in tokens()] == [1, 2]

    assert inspect.iscoroutinefunction(serve) and inspect.isasyncgenfunction(tokens)
    trace = traces.load(recorded(lambda: asyncio.run(serve())))
    first, second = sorted(trace.slices("request"), key=lambda found: found.start)
    assert first.start < second.start < first.end < second.end
    assert (len(trace.slices("serve")), len(trace.slices("tokens"))) == (1, 3)


def case_steps_of_tasks_overlap():
    @autoprof.step("request")
    async def request():
        await asyncio.sleep(0)

    async def serve():
        await asyncio.gather(request(), request(), request())

    trace = traces.load(recorded(lambda: asyncio.run(serve())))
    assert sorted(found.name for found in trace.slices()) == [f"ProfilerStep#{n}" for n in range(3)]


def case_threads_share_a_range_and_flows_join_them():
    shared, barrier = autoprof.range("shared"), threading.Barrier(3)

    def worker(index):
        with shared:
            autoprof.flow_end(-index)
            barrier.wait()

    def work():
        with contextlib.ExitStack() as threads, autoprof.range("submit"):
            for index in range(3):
                autoprof.flow_begin(-index)
                thread = threading.Thread(target=worker, args=[index])
                thread.start()
                threads.callback(thread.join)

    trace = traces.load(recorded(work))
    assert len({found.event["tid"] for found in trace.slices("shared")}) == 3
    assert sum(event["ph"] == "f" for event in trace.events) == 3


run_cases()
