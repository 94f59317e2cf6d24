# Calls that torch.profiler has no answer for, and windows that overlap.
# REQUIRES: pytorch
# RUN: rm -rf %t && mkdir %t && cd %t && env GLOO_SOCKET_IFNAME=lo %pytorch-python %s

import threading
from pathlib import Path

import autoprof
import torch
import torch.distributed as dist
import traces
from torch.fx.experimental.proxy_tensor import make_fx

autoprof.set_options(quiet=True)
matrix = torch.ones(2, 3)


def recorded(action, **options):
    with autoprof.capture("case", **options) as capture:
        action()
    return traces.load(capture.traces[0])


def dims(trace, name):
    return [call.args.get("Input Dims") for call in trace.slices(name)]


def window_with_shapes_inside_one_without():
    with autoprof.capture("outer") as outer:
        matrix.neg()
        inner = recorded(matrix.neg, shapes=True)
        matrix.neg()
    assert dims(inner, "aten::neg") == [[[2, 3]]]
    assert dims(traces.load(outer.traces[0]), "aten::neg") == [None] * 3


def threads_of_the_program():
    def run_threads():
        threads = [threading.Thread(target=matrix.neg) for _ in range(3)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()

    assert len({call.event["tid"] for call in recorded(run_threads).slices("aten::neg")}) == 3


def deep_nesting():
    def descend(depth):
        with torch.profiler.record_function("level"):
            descend(depth - 1) if depth else matrix.neg()

    trace = recorded(lambda: descend(99))
    assert [call.name for call in trace.slices("level")[0].walk()].count("level") == 100
    assert not trace.lost


def tensors_without_sizes():
    nested = torch.nested.nested_tensor([torch.ones(2), torch.ones(3)])
    assert dims(recorded(nested.neg, shapes=True), "aten::neg")[0] == [[]]

    graphs = []
    recorded(
        lambda: graphs.append(make_fx(torch.neg, tracing_mode="symbolic")(matrix)), shapes=True
    )
    sizes = next(iter(graphs[0].graph.nodes)).meta["val"].shape
    assert not any(size.node.expr.is_number for size in sizes), sizes


def inputs_that_do_not_fit():
    wide = [torch.ones([1] * 25)] * 30
    trace = recorded(lambda: torch.cat(wide), shapes=True)
    assert len(trace.slices("aten::cat")) == 1 and list(trace.lost.values()) == [1], trace.lost


def collective_that_outlives_its_caller():
    store = dist.FileStore(str(Path("store").resolve()), 1)
    dist.init_process_group("gloo", store=store, rank=0, world_size=1)
    trace = recorded(lambda: dist.all_reduce(matrix, async_op=True).wait())
    dist.destroy_process_group()
    assert len(trace.slices("c10d::allreduce_")) == len(trace.slices("gloo:all_reduce")) == 1


window_with_shapes_inside_one_without()
threads_of_the_program()
deep_nesting()
tensors_without_sizes()
inputs_that_do_not_fit()
collective_that_outlives_its_caller()
