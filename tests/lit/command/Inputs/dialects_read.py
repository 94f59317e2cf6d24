"""Checks the reports of what dialects.py wrote."""

import subprocess

from reported import AUTOPROF, column, expect, trace_of

STEPS = {"train#0": 650, "train#1": 650, "train#2": 650}

subprocess.run([AUTOPROF, "merge", "jax", "-o", "merged.json"], check=True)
for path in "jax", "backwards.json", "merged.json":
    jax = trace_of(path)
    expect(column(jax["steps"], "gpu_busy_us"), STEPS)
    expect(column(jax["kernels"], "total_us"), {"gemm_fusion": 1800})
    expect(column(jax["copies"], "bytes"), {"Memcpy HtoD (Pageable -> Device)": 3 * 4096})
    expect(column(jax["fills"], "bytes"), {"Memset": 3 * 64})
    expect(column(jax["ranges"], "gpu_total_us")["forward"], 1800)
    categories = column(jax["ranges"], "category")
    expect(categories["$model.py:3 apply"], "python_function")
    expect(categories["LaunchKernel"], "cuda_runtime")
    assert not {"derived", "gemm_fusion"} & set(categories), categories
    # The profiler's own start and stop are not the program's time.
    expect(jax["dur_us"], 3000)
    expect(jax["lost"], {})

launchless = trace_of("launchless.json")
expect(column(launchless["steps"], "gpu_busy_us"), STEPS)
assert "has no launches" in launchless["notes"][0]

tpu = trace_of("tpu.json")
expect(column(tpu["kernels"], "total_us"), {"fusion.2": 800, "all-reduce": 200})
expect(column(tpu["steps"], "gpu_busy_us"), {"train#0": 500, "train#1": 500})
expect(column(tpu["ranges"], "gpu_total_us")["dispatch"], 1000)
assert "offload" not in column(tpu["ranges"], "count")
assert '"/device:TPU:1 / Host Offload Ops"' in tpu["notes"][-1], tpu["notes"]

unknown = trace_of("unknown.json")
expect(column(unknown["ranges"], "cpu_total_us"), {"feed": 10})
(note,) = unknown["notes"]
assert note.startswith("2 events are on rows of a device"), note
assert note.endswith('"NPU 0 / engine", "server / stream 7"'), note

for path in "reused.json", "ahead.json":
    times = column(trace_of(path)["ranges"], "gpu_total_us")
    expect((times["first"], times["second"]), (51, 7))

unescaped = trace_of("unescaped.json")
names = [
    r"torch\nn\modules\linear.py(40): forward",
    r"torch\nn\functional.py(9): relu",
    'table = make("tag", "v2")\n(3): <module>',
    '{"mode": "eval", "name": ["x"}(9): run',
    "aten::mm",
]
expect(column(unescaped["ranges"], "count"), dict.fromkeys(names, 1000))
expect(unescaped["lost"], {})
