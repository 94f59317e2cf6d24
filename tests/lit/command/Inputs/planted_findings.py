"""Writes a folder for each case: a trace whose budget and findings are known exactly."""

import json
import sys
from pathlib import Path

from planted import Trace, loop, on_cpu, on_gpu


def leak(trace, number):
    on_cpu(trace, number)
    with trace.range("remember"):
        trace.allocate(8192 + number, 64 << 10)


def read_loss(trace, _):
    with trace.range("loss"):
        trace.launch("reduce", 2000)
        trace.sync()
    with trace.range("log"):
        trace.now += 2000
    trace.launch("ncclDevKernel_AllReduce", 100)


def prepare_then_wait(trace, _):
    with trace.range("prepare"):
        trace.work("plan", 6000)
    trace.launch("gemm", 3990)
    trace.sync()


def communicate(trace, _, kernel="ncclDevKernel_AllReduce", stream=7):
    if stream != 7:
        trace.launch(kernel, 5000, stream)
    with trace.range("forward"):
        trace.launch("gemm", 6000)
    if stream == 7:
        with trace.range("exchange"):
            trace.launch(kernel, 9000)
    trace.sync()


def bridged(trace, number):
    on_gpu(trace, number, host=0)
    trace.work("wait for data", 4000)


def outlasted(trace, _):
    """The GPU's work ends while the host's goes on, and nothing waits for it."""
    trace.launch("gemm", 7000)
    trace.work("simulate", 9995)


def side_stream(trace, _):
    """A long kernel of another stream ends early, and is not what the host waits for."""
    trace.launch("softmax", 3000, stream=8)
    with trace.range("forward"):
        trace.launch("gemm", 9000)
    trace.sync()


def backward_on_its_thread(trace, _):
    with trace.range("backward", "user_annotation"):
        node = "autograd::engine::evaluate_function: MmBackward0"
        trace.add("cpu_op", node, trace.now, 8000, tid=2)
        trace.add("cpu_op", "aten::nonzero", trace.now, 7990, tid=2)
        trace.now += 8000
    trace.launch("gemm", 1990)
    trace.sync()


def gloo(trace, _, duration=6990):
    trace.work("forward", 4000)
    trace.add("user_annotation", "gloo:all_reduce", trace.now - 1000, duration, tid=2)
    trace.work("backward", 6000, "user_annotation")


def gloo_beside_a_busy_thread(trace, number):
    """The wait lasts for more events than the path is followed through at once."""
    for tick in range(20_000):
        trace.add("cpu_op", "tick", trace.now + 4000 + tick / 4, 0.125, tid=3)
    gloo(trace, number)


def polled(trace, _):
    """A wait that is no call of CUDA's, and that notices the kernel's end late."""
    trace.launch("gemm", 9900)
    trace.work("block_until_ready", 9995)


def misleading_names(trace, _):
    trace.work("next_batch_norm", 5000)
    trace.work("all_reduce_local", 5000)


def handed_over(trace, number):
    """The step waits for an item that a flow brings from another thread."""
    trace.add("cpu_op", "decode", trace.now - 50, 7050, tid=2)
    flow = {"cat": "flow", "name": "flow", "id": number + 1, "pid": 100, "bp": "e"}
    trace.events.append({**flow, "ph": "s", "tid": 2, "ts": trace.now + 6990})
    trace.events.append({**flow, "ph": "f", "tid": 1, "ts": trace.now + 7010})
    trace.work("pop", 7020)
    trace.work("forward", 2980)


def ahead():
    """The host runs ahead, and the one wait for the GPU is the profiler's, as it stops."""
    trace = Trace()
    for number in range(5):
        with trace.step(number), trace.range("forward"):
            trace.launch("gemm", 10000)
            trace.now += 1995
    trace.sync()
    trace.save("ahead")

    # PyTorch's profiler leaves that wait in a step of its own.
    wait = trace.events[-1]
    trace.add("user_annotation", "ProfilerStep#5", wait["ts"], wait["dur"])
    Path("stub").mkdir()
    Path("stub/trace.json").write_text(json.dumps({"traceEvents": trace.events}))


def unseen():
    trace = Trace()
    trace.launch("gemm", 10)
    trace.now += 20
    trace.work("cudaDeviceSynchronize", 100_000, "cuda_runtime")
    trace.launch("gemm", 2000)
    trace.save("unseen")


def other_kind():
    trace = Trace()
    for number in range(4):
        with trace.step(number):
            trace.work("forward", 1000)
        with trace.range(f"validate#{number}", "user_annotation", step=True):
            trace.work("wait for data", 9000)
    trace.save("clean-other-kind")


def no_own_kind():
    """The trace has one short step of one kind, and then many of another."""
    trace = Trace()
    with trace.range("prefill#0", "user_annotation", step=True):
        trace.work("forward", 1000)
    for number in range(9):
        with trace.range(f"decode#{number}", "user_annotation", step=True):
            trace.work("next_batch", 1000)
    trace.save("kinds")


def only_kernels():
    trace = Trace()
    for number in range(3):
        trace.add("kernel", "gemm", 10_000 * number, 1000, 7, 0, stream=7)
    trace.save("clean-only-kernels")


def crash():
    trace = Trace()
    trace.add("cpu_op", "decode", trace.now + 500, 2500, tid=2, cut=True)
    with trace.step(7, cut=True), trace.range("forward", cut=True):
        trace.now += 1000
        trace.work("attention", 2000, cut=True)
    trace.extra = {"lost": {"ranges_cut": 4}, "notes": ["the program ended with SIGSEGV"]}
    trace.save("crash")
    trace.rank = 1
    trace.save("crash-in-job")
    loop("crash-in-job", on_cpu)


if sys.argv[1:] == ["long"]:
    loop("long", read_loss, steps=8000)
    loop("long-wait", gloo_beside_a_busy_thread, steps=2)
    sys.exit()

loop("autograd", backward_on_its_thread)
loop("between", on_cpu, gap=10000)
loop("bridged", bridged)
loop("clean-cache", lambda t, n: (leak if n == 1 else on_cpu)(t, n))
loop("clean-cpu", on_cpu)
loop("clean-flows", on_cpu, lost={"flow_ends_unpaired": 3})
loop("clean-names", misleading_names)
loop("polled", polled)
loop("exposed", communicate)
loop("exposed-custom", lambda t, n: communicate(t, n, "void vllm::cross_device_reduce_1stage<4>()"))
loop("flow", handed_over)
loop("gloo", gloo)
loop("gloo-late", lambda t, n: gloo(t, n, duration=7400))
loop("host", prepare_then_wait)
loop("input", lambda t, n: on_cpu(t, n, data=9900))
loop("input-once", lambda t, n: on_cpu(t, n, data=90000 if n == 5 else 100))
loop("launch", lambda t, n: on_gpu(t, n, kernels=100, kernel=2, host=5))
loop("leak", leak)
loop("leak-at-times", lambda t, n: (leak if n % 3 == 1 else on_cpu)(t, n))
loop("lost", on_cpu, lost={"buffer_full": 1234})
loop("lost-gpu", read_loss, lost={"gpu_launches": 8})
loop("lost-history", on_cpu, lost={"memory_entries_overwritten": 50})
loop("outlasted", outlasted)
loop("overlapped", lambda t, n: communicate(t, n, stream=8))
loop("side-stream", side_stream)
loop("sync", read_loss)
ahead()
crash()
no_own_kind()
only_kernels()
other_kind()
unseen()
