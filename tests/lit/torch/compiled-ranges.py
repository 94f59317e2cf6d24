# Annotations leave the graphs of torch.compile as they are, whether or not anything records.
# REQUIRES: pytorch, old-pytorch
# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: env AUTOPROF_QUIET=1 %pytorch-python %s
# RUN: env AUTOPROF_QUIET=1 %old-pytorch-python %s
import autoprof
import torch
from checks import run_cases, tree
from torch._dynamo.testing import CompileCounter

torch._dynamo.config.error_on_recompile = True
x = torch.ones(3)


@autoprof.range("decorated")
def decorated(x):
    return x.cos()


def graphs_of(function, **options):
    """The graphs and their operators, after calls before, inside and after a window."""
    counter = CompileCounter()
    compiled = torch.compile(function, backend=counter, **options)
    compiled(x)
    with autoprof.capture(activities="cpu") as capture, autoprof.range("around"):
        result = compiled(x)
    compiled(x)
    assert torch.equal(result, function(x))
    assert tree(*capture.traces)[0] == "around"
    return counter.frame_count, counter.op_count


def case_annotations_cause_no_break():
    def annotated(x):
        with autoprof.range("scope"):
            autoprof.arg("rows", 3)
            autoprof.metric("flops", 6)
            autoprof.mark("mark")
            if autoprof.is_recording():
                autoprof.counter("sum", x.sum().item())
            autoprof.range_push("pushed")
            x = decorated(x.sin())
            autoprof.range_pop()
        return autoprof.range("inner")(lambda x: x + 1)(x)

    assert graphs_of(annotated, fullgraph=True) == (1, 3)


def case_code_around_a_break_is_still_compiled():
    def broken(x):
        with autoprof.range("scope"):
            x = x.sin()
            torch._dynamo.graph_break()
            return x.cos()

    @autoprof.range
    def broken_and_decorated(x):
        x = x.sin()
        torch._dynamo.graph_break()
        return x.cos()

    assert graphs_of(broken) == graphs_of(broken_and_decorated) == (2, 2)


def case_decorated_functions_are_no_recompiles_of_each_other():
    assert graphs_of(autoprof.range("a")(lambda x: x.tan()), fullgraph=True) == (1, 1)
    assert graphs_of(autoprof.range("b")(lambda x: x.exp()), fullgraph=True) == (1, 1)


def case_steps_around_compiled_code_count():
    counter = CompileCounter()
    train = torch.compile(autoprof.step(lambda x: x.sin().cos()), backend=counter)
    schedule = torch.profiler.schedule(wait=1, warmup=1, active=2, repeat=1)
    activities = [torch.profiler.ProfilerActivity.CPU]
    with autoprof.profile(schedule=schedule, activities=activities) as profiler:
        for _ in range(6):
            train(x)
    steps = [name for name in tree(*profiler.traces) if name.startswith("ProfilerStep")]
    assert steps == ["ProfilerStep#2", "ProfilerStep#3"]
    assert (counter.frame_count, counter.op_count) == (1, 2)


def case_steps_inside_compiled_code_count():
    @torch.compile(backend="eager")
    def train(x):
        with autoprof.step():
            return x.sin()

    with autoprof.profile(steps=2, activities="cpu") as profiler:
        for _ in range(4):
            train(x)
    assert tree(*profiler.traces) == ["ProfilerStep#2"]


run_cases()
