"""Writes small traces, as other tools write them, into the current folder."""

import gzip
import json
from pathlib import Path


def save(name, events):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    text = json.dumps({"traceEvents": [*events, {}]}).encode()
    path.write_bytes(gzip.compress(text) if name.endswith(".gz") else text)


def label(pid, name, tid=None):
    what = "process_name" if tid is None else "thread_name"
    return {"ph": "M", "pid": pid, "tid": tid, "name": what, "args": {"name": name}}


def xla(pid, tid, name, ts, dur, **args):
    texts = {key: str(value) for key, value in args.items()}
    return {"ph": "X", "pid": pid, "tid": tid, "name": name, "ts": ts, "dur": dur, "args": texts}


def torch(category, name, ts, dur, pid=9, tid=9, **args):
    return {**xla(pid, tid, name, ts, dur), "cat": category, "args": args}


def device(pid, name, *rows):
    return [label(pid, name), *(label(pid, row, tid) for tid, row in enumerate(rows, 1))]


def gpu_step(number):
    at, first = 1000 + 1000 * number, 3 * number
    kernel = {"correlation_id": first, "kernel_details": "regs:32 grid:8,1,1 block:64,1,1"}
    copy = {
        "correlation_id": first + 1,
        "memcpy_details": "kind_src:pageable kind_dst:device size:4096 dest:0 async:1",
    }
    fill = {"correlation_id": first + 2, "memset_details": "kind:device num_bytes:64 async:1"}
    return [
        xla(701, 5, "train", at, 900, step_num=number),
        xla(701, 5, "$model.py:3 apply", at + 5, 100),
        xla(701, 5, "forward", at + 10, 30),
        xla(701, 5, "gemm_fusion", at + 20, 5, correlation_id=first),
        xla(701, 5, "MemcpyH2D", at + 50, 5, **copy),
        xla(701, 5, "Memset", at + 60, 5, **fill),
        xla(1, 1, "gemm_fusion", at + 30, 600, **kernel),
        xla(1, 2, "MemcpyH2D", at + 700, 40, **copy),
        xla(1, 1, "Memset", at + 750, 10, **fill),
        *(xla(1, tid, "derived", at + 30, 600, step_num=number) for tid in range(3, 8)),
    ]


def tpu_step(number):
    at = 1000 * number
    return [
        xla(701, 5, "train", at, 100, step_num=number),
        xla(701, 5, "dispatch", at + 10, 20),
        xla(701, 5, "DoEnqueueProgram", at + 15, 5, run_id=number, device_ordinal=1),
        xla(701, 6, "CompleteCallbacks", at + 900, 5, run_id=number, device_ordinal=1),
        xla(3, 1, "jit_step(7)", at + 200, 600, run_id=number),
        xla(3, 2, "while.1", at + 200, 500),
        xla(3, 2, "fusion.2", at + 200, 200),
        xla(3, 2, "fusion.2", at + 450, 200),
        xla(3, 2, "all-reduce", at + 700, 100),
        xla(3, 3, "offload", at + 200, 600),
    ]


HOST = [label(701, "/host:CPU")]
DERIVED = "XLA Modules", "XLA Ops - from #13", "Steps", "Framework Name Scope", "Source code"
GPU = device(1, "/device:GPU:0", "Stream #13(Compute)", "Stream #14(MemcpyH2D)", *DERIVED)
TPU = device(3, "/device:TPU:1", "XLA Modules", "XLA Ops", "Host Offload Ops")
OWN_TIME = [
    xla(701, 5, "PythonRefManager::CollectGarbage", 10, 1),
    xla(701, 5, "$profiler.py:101 start_trace", 0, 1000),
    xla(701, 5, "$contextlib.py:139 __exit__", 3900, 90000),
    xla(701, 5, "$profiler.py:213 stop_trace", 4000, 80000),
]
gpu = [event for number in range(3) for event in gpu_step(number)] + OWN_TIME
save("jax/plugins/profile/2025_01_01/host.trace.json.gz", HOST + GPU + gpu_step(7))
save("jax/plugins/profile/2025_01_02/host.trace.json.gz", HOST + GPU + gpu)
save("jax/plugins/profile/2025_01_02/perfetto_trace.json.gz", HOST + GPU + gpu)
save("backwards.json", reversed(HOST + GPU + gpu))
launchless = [e for e in gpu if e["pid"] == 1 or "correlation_id" not in e["args"]]
save("launchless.json", HOST + GPU + launchless)
save("tpu.json", HOST + TPU + tpu_step(0) + tpu_step(1))

save(
    "unknown.json",
    [
        *device(1, "server", "GPU feeder"),
        *device(2, "NPU 0", "engine"),
        xla(1, 1, "feed", 0, 10),
        xla(2, 1, "matmul", 0, 500),
        xla(1, "stream 7", "blend", 0, 500),
    ],
)


def launch(name, at, *kernels):
    return [
        torch("cpu_op", name, at, 20),
        torch("cuda_runtime", "cudaLaunchKernel", at + 1, 10, correlation=1),
        torch("cuda_driver", "cuLaunchKernel", at + 2, 5, correlation=1),
        *(torch("kernel", "k", ts, dur, pid=0, tid=7, correlation=1) for ts, dur in kernels),
    ]


save("reused.json", launch("first", 0, (20, 50), (70, 1)) + launch("second", 1000, (1020, 7)))
save("ahead.json", launch("first", 0, (100, 51)) + launch("second", 30, (200, 7)))

NAMES = [
    r"torch\nn\modules\linear.py(40): forward",
    r"torch\nn\functional.py(9): relu",
    'table = make("tag", "v2")\n(3): <module>',
    '{"mode": "eval", "name": ["x"}(9): run',
    "aten::mm",
]
BLOCK = '{\n "ph": "X", "cat": "cpu_op", "name": "%s", "pid": 7, "tid": 7,\n "ts": %d, "dur": 5\n}'
# Enough of them that some lie across the edge of the reader's buffer.
blocks = (BLOCK % (name, 10 * index) for index, name in enumerate(NAMES * 1000))
Path("unescaped.json").write_text('{"traceEvents": [\n' + ",\n".join(blocks) + "\n]}")
