# `load` gives the report's tables and the trace's events as columns, for any trace.
# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: env AUTOPROF_QUIET=1 %package-python %s
import html.parser
import json
from pathlib import Path

import autoprof
import traces
from checks import raises, run_cases

NAME = '</iframe>"é'

with autoprof.profile(steps="1:3") as profiler:
    for step in range(4):
        with autoprof.range("outer"):
            autoprof.arg("mixed", step if step % 2 else "text")
            autoprof.arg("rate", step / 2)
            with autoprof.range(NAME):
                autoprof.metric("flops", 10)
                autoprof.mark("mark")
            autoprof.counter("loss", step)
        profiler.step()


def case_report_becomes_tables():
    tables = autoprof.load(profiler.paths[0].parent)
    assert tables.steps["name"] == ["ProfilerStep#1", "ProfilerStep#2"]
    ranges = {row["name"]: row for row in tables["ranges"]}
    assert (ranges[NAME]["count"], ranges["outer"]["metrics_flops"]) == (2, 20)
    assert tables.processes["step_kind"] == ["step"] and not tables.kernels
    for table in tables.values():
        assert {len(column) for column in table.columns.values()} == {len(table)}
    assert set(autoprof.load(group_by="mixed").groups["name"]) == {"mixed=1", "mixed=text"}
    raises(AttributeError, "choose among", lambda: tables.rnages)


def case_events_are_those_of_the_trace():
    tables = profiler.load()
    events = list(tables.events)
    assert [event["id"] for event in events] == list(range(10))
    assert [event["name"] for event in events[:5]] == [
        "ProfilerStep",
        "outer",
        NAME,
        "mark",
        "loss",
    ]
    assert tables.events["parent"] == [None, 0, 1, 2, None, None, 5, 6, 7, None]

    trace = traces.load(*profiler.traces)
    outer = [event for event in events if event["name"] == "outer"]
    for event, found in zip(outer, trace.slices("outer"), strict=True):
        assert event["start_ns"] == trace.json["baseTimeNanoseconds"] + 1000 * found.start
        assert event["dur_us"] == float(found.duration)
        assert event["self_us"] == float(found.duration - found.children[0].duration)
    described = [(e["step"], e["arguments_mixed"], e["arguments_rate"]) for e in outer]
    assert described == [(1, "1", 0.5), (2, "text", 1.0)]
    assert [event["value"] for event in events if event["category"] == "counter"] == [1, 2]


def case_kernel_belongs_to_its_launch_in_each_rank():
    def span(category, name, pid, start, length, **args):
        place = {"pid": pid, "tid": 7, "ts": start, "dur": length}
        return {"ph": "X", "cat": category, "name": name, "args": args, **place}

    Path("job").mkdir()
    for rank in range(2):
        events = [
            span("cpu_op", "aten::mm", 9, 0, 10),
            span("cuda_runtime", "cudaLaunchKernel", 9, 2, 3, correlation=5),
            span("kernel", "gemm", 0, 20, 4 + rank, correlation=5, device=0, stream=7),
        ]
        trace = {"distributedInfo": {"rank": rank, "world_size": 2}, "traceEvents": events}
        Path(f"job/rank{rank}.pt.trace.json").write_text(json.dumps(trace))
    tables = autoprof.load("job")
    assert (tables.kernels["rank"], tables.kernels["total_us"]) == ([0, 1], [4, 5])
    assert tables.events["parent"] == [None, 0, 1, None, 3, 4]
    events = autoprof.load("job", rank=1).events
    assert (events["category"][2], events["stream"][2], events["dur_us"][2]) == ("kernel", 7, 5)


def case_bad_input_raises():
    Path("notes.json").write_text("no trace")
    raises(ValueError, "missing", lambda: autoprof.load("missing"))
    raises(ValueError, "notes.json", lambda: autoprof.load("notes.json"))
    raises(ValueError, "empty", lambda: autoprof.load([]))
    raises(ValueError, "colour", lambda: profiler.load(colour=3))


def case_notebook_gets_the_page_in_one_frame():
    tags = []
    parser = html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(profiler._repr_html_())
    ((tag, attributes),) = tags
    assert tag == "iframe" and attributes["srcdoc"] == profiler.load().html()
    assert "</iframe>" not in profiler.load().ranges._repr_html_()
    assert autoprof.profile()._repr_html_() is None


run_cases()
