"""Writes PyTorch traces whose rates, collectives and holders of memory are known exactly."""

import json
from contextlib import contextmanager
from pathlib import Path

BF16 = "c10::BFloat16"
NCCL = "ncclDevKernel_Generic(ncclDevKernelArgsStorage<4096ul>)"


class Trace:
    """Times are microseconds."""

    def __init__(self):
        self.events = []
        self.now = self.gpu_free = 1000
        self.allocated = 100 << 20

    def add(self, cat, name, start, duration, pid=1, **args):
        place = {"pid": pid, "tid": 7, "ts": start, "dur": duration}
        self.events.append({"ph": "X", "cat": cat, "name": name, **place, "args": args})

    @contextmanager
    def op(self, name, *inputs, dtype=BF16, cat="cpu_op", args=None):
        """An input is a tensor's dimensions, or else the text of a value."""
        shapes = {
            "Input Dims": [[] if isinstance(each, str) else each for each in inputs],
            "Input type": ["Scalar" if isinstance(each, str) else dtype for each in inputs],
            "Concrete Inputs": [each if isinstance(each, str) else "" for each in inputs],
        }
        start = self.now
        self.now += 1
        yield
        self.now += 1
        self.add(cat, name, start, self.now - start, **shapes, **(args or {}))
        self.now += 1

    def launch(self, kernel, duration):
        correlation = len(self.events) + 1
        self.add("cuda_runtime", "cudaLaunchKernel", self.now, 2, correlation=correlation)
        self.now += 3
        start = max(self.now, self.gpu_free)
        self.gpu_free = start + duration
        self.add("kernel", kernel, start, duration, 0, device=0, stream=7, correlation=correlation)

    def call(self, name, *inputs, kernel="kernel", us=1000, **keywords):
        with self.op(name, *inputs, **keywords):
            self.launch(kernel, us)

    def allocate(self, address, mebibytes, totals=True):
        self.allocated += mebibytes << 20
        args = {"Device Type": 1, "Device Id": 0, "Bytes": mebibytes << 20}
        if totals:
            args |= {"Addr": address, "Total Allocated": self.allocated}
        place = {"pid": 1, "tid": 7, "ts": self.now}
        self.events.append({"ph": "i", "name": "[memory]", **place, "args": args})
        self.now += 1

    def save(self, name, device="NVIDIA H100 80GB HBM3", multiprocessors=132, number=0):
        trace = {
            "deviceProperties": [{"id": number, "name": device, "numSms": multiprocessors}],
            "distributedInfo": {"rank": 0, "world_size": 64},
            "traceEvents": self.events,
        }
        Path(f"{name}.json").write_text(json.dumps(trace))


def operators():
    trace = Trace()
    square, image, weight = [5000, 5000], [10, 100, 100, 100], [200, 100, 5, 5]
    heads, tokens = [10, 10, 1000, 100], [10, 1000, 10, 100]
    with trace.op("forward", cat="user_annotation"):
        with trace.op("aten::linear"), trace.op("aten::addmm", [5000], square, square):
            trace.call("aten::copy_", square, square, us=100)
            trace.launch("nvjet_tst_128x256", 400)
        with trace.op("aten::convolution", image, weight, [200], "[2, 2]", "[2]", "[1]", "False"):
            trace.call("aten::cudnn_convolution", image, weight, "[2, 2]", "[2, 2]", "[1, 1]")
            trace.call("aten::add_", [10, 200, 50, 50], [1, 200, 1, 1], us=20)
        with trace.op("aten::_scaled_dot_product_flash_attention", *[heads] * 3, "0.", "True"):
            trace.call("aten::_flash_attention_forward", *[tokens] * 3, *[""] * 5, "True", us=200)

    gradients = [[10, 200, 50, 50], image, weight, *[""] * 4, "False", "", "1"]
    trace.call("aten::convolution_backward", *gradients, "[False, True, False]", us=990)
    trace.call("aten::_flash_attention_backward", *[tokens] * 4, *[""] * 7, "False", us=980)
    trace.call("aten::_scaled_mm", square, square, dtype="c10::Float8_e4m3fn", us=250)
    trace.call("aten::mm", square, square, dtype="float", kernel="sm90_xmma_gemm_tf32f32", us=970)
    trace.call("aten::mm", square, square, dtype="float", kernel="ampere_sgemm_128x64", us=5000)
    trace.call("aten::mm", square, square, dtype="float", us=4000)
    trace.call("aten::mul", square, [5000], square, us=50)
    trace.call("aten::bmm", [1, *square], [1, *square], us=10)
    trace.call("aten::bmm", [1, *square], [1, *square], dtype="float", us=9)

    # The shapes of these do not say what the GPU did.
    trace.call("aten::convolution", image, weight, *[""] * 7)
    trace.call("aten::_flash_attention_forward", *[[10000, 10, 100]] * 3, *[""] * 5, "True")
    trace.call("aten::_flash_attention_forward", *[tokens] * 3, *[""] * 5, "True", "", "", "64")
    trace.call("aten::mm", [3, 4], [5, 6])
    trace.call("aten::mm", [2**62] * 30, [2**62, 2**62])
    trace.call("aten::mm", [-3, 4], [4, 6])
    trace.call("aten::mm", [3, 4])
    with trace.op("aten::mm", square, square):
        pass

    trace.save("operators")
    trace.save("pcie", "NVIDIA H100 PCIe", 114)
    trace.save("rocm", "AMD Instinct MI300X VF", 304, number=2)
    trace.save("partition", multiprocessors=16)


def collectives():
    trace = Trace()

    def described(name, elements, us):
        args = {"Collective name": name, "In msg nelems": elements, "dtype": "Float"}
        with trace.op("record_param_comms", args={**args, "Group size": 8}):
            trace.call(f"nccl:{name}", cat="user_annotation", kernel=NCCL, us=us)

    described("allreduce", 1_000_000, 1000)
    described("allreduce", 1_000_000, 6000)
    described("_allgather_base", 1_000_000, 4000)
    described("_reduce_scatter_base", 1_000_000, 3500)
    described("all_to_all", 1_000_000, 1750)
    described("broadcast", 1_000_000, 1000)
    with trace.op("record_param_comms", args={"Collective name": "wait", "In msg nelems": 0}):
        pass
    # Older traces have only shapes.
    with trace.op("c10d::_allgather_base_", [400_000], [100_000]), trace.op("record_param_comms"):
        trace.call("nccl:_all_gather_base", [100_000], kernel=NCCL, us=600)
    trace.call("nccl:all_reduce", [1000], kernel=NCCL, us=500)
    trace.call("_C_custom_ar::all_reduce", "", [50], [50], kernel="cross_device_reduce", us=400)
    with trace.op("gloo:broadcast", [150_000]):
        trace.now += 298
    trace.launch("deep_ep::intranode::combine", 200)
    trace.save("collectives")


def memory(name, totals):
    trace = Trace()
    trace.allocate(1, -20, totals)
    for number in range(2):
        with (
            trace.op(f"nn.Module: Linear_{number}", cat="python_function"),
            trace.op("linear.py(9): forward", cat="python_function"),
            trace.op("aten::linear"),
            trace.op("aten::empty"),
        ):
            trace.allocate(10 + number, 30 + number, totals)
    with trace.op("aten::cat"):
        trace.allocate(20, 5, totals)
        trace.allocate(20, -5, totals)
    with trace.op("aten::softmax"):
        trace.allocate(30, 59, totals)
    trace.allocate(10, -30, totals)
    with trace.op("aten::cat"):
        trace.allocate(20, 25, totals)
    trace.save(name)


def growth():
    trace = Trace()
    for number in range(4):
        with trace.op(f"ProfilerStep#{number}", cat="user_annotation"):
            trace.allocate(100 + number, -2)
            with trace.op("aten::clone"):
                trace.allocate(200 + number, 5)
    trace.save("growth")


def kernel_classes():
    traces = {}
    for line in Path(__file__).with_name("kernel_classes.txt").read_text().splitlines():
        kind, name = line.split(maxsplit=1)
        traces.setdefault(kind, Trace()).launch(name, 10)
    for kind, trace in traces.items():
        trace.save(kind)


operators()
collectives()
memory("memory", totals=True)
memory("no-totals", totals=False)
growth()
kernel_classes()
