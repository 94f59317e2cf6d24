"""budget_properties.py AUTOPROF SEEDS: checks what must hold for any trace, on generated ones."""

import json
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

RANGES = ["forward", "aten::mm", "wait for data", "MPI_Allreduce", "my_barrier", "gloo:all_reduce"]
KERNELS = ["sgemm", "flash_fwd_kernel", "elementwise_kernel", "ncclDevKernel_AllReduce", "mine"]
AUTOGRAD = "autograd::engine::evaluate_function: MmBackward0"


class Program:
    """Threads that call, launch and wait at random, on a device with three streams."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.events = []
        self.work = []
        self.free = {7: 0, 8: 0, 9: 0}
        self.uses_gpu = self.random.random() < 0.75
        self.steps = []

    def time(self):
        return round(10 ** self.random.uniform(0, 3.3))

    def add(self, cat, name, tid, start, end, **args):
        pid = 0 if tid in self.free else 1
        place = {"pid": pid, "tid": tid, "ts": start, "dur": end - start}
        self.events.append({"ph": "X", "cat": cat, "name": name, **place, "args": args})

    def launch(self, tid, now):
        number = len(self.events) + 1
        stream = self.random.choice([7, 7, 7, 8, 9])
        copies = self.random.random() < 0.15
        if self.random.random() < 0.95:
            call = "cudaMemcpyAsync" if copies else "cudaLaunchKernel"
            self.add("cuda_runtime", call, tid, now, now + 4, correlation=number)
        # Clocks that disagree make some work begin before its launch.
        start = max(self.free[stream], now + self.random.choice([-3, 4, 4, 9, 500]))
        self.free[stream] = start + self.time()
        cat, name = ("gpu_memcpy", "Memcpy") if copies else ("kernel", self.random.choice(KERNELS))
        self.add(cat, name, stream, start, self.free[stream], correlation=number, stream=stream)
        self.work.append((start, self.free[stream]))
        return now + 4

    def body(self, tid, now, depth):
        for _ in range(self.random.randint(1, 4)):
            now += self.time() if self.random.random() < 0.5 else 0
            choice, start = self.random.random(), now
            if choice < 0.35 and self.uses_gpu:
                now = self.launch(tid, now)
            elif choice < 0.45 and self.uses_gpu:
                now = max(now, self.free[7]) + 3
                self.add("cuda_runtime", "cudaStreamSynchronize", tid, start, now)
            elif choice < 0.55 and tid == 1 and depth < 3:
                now = self.body(2, now + 1, 2) + 1
                self.add("cpu_op", AUTOGRAD, 2, start, now)
            elif depth < 4:
                now = self.body(tid, now + 1, depth + 1) + 1
                self.add("cpu_op", self.random.choice(RANGES), tid, start, now)
        return now

    def run(self):
        now = self.body(1, 10, 0)
        for number in range(self.random.choice([0, 1, 3, 8])):
            start = now + self.random.choice([1, 1, 3000])
            self.add("cpu_op", "zero_grad", 1, start + 1, start + 2)
            now = self.body(1, start + 3, 0) + 1
            self.add("user_annotation", f"ProfilerStep#{number}", 1, start, now)
            self.steps.append((start, now))
        self.add("cpu_op", "save", 1, now + 1, self.body(1, now + 2, 0) + 1)
        if self.random.random() < 0.5:
            self.body(3, 5, 0)
        self.random.shuffle(self.events)
        return self

    def gpu_busy(self):
        busy = reached = 0
        for start, end in sorted(self.work):
            busy += max(end - max(start, reached), 0)
            reached = max(reached, end)
        return busy


def faults_of(program, trace):
    total = trace["budget_us"]
    causes = Counter()
    for part in trace["budget"]:
        causes[part["cause"]] += part["us"]
    if abs(sum(causes.values()) - total) > 0.01 or any(p["us"] <= 0 for p in trace["budget"]):
        yield "the parts do not add up"

    first = min(event["ts"] for event in program.events)
    last = max(event["ts"] + event["dur"] for event in program.events)
    if program.steps:
        is_stub = trace["steps"][-1].get("stub", False)
        loop = program.steps[-2 if is_stub else -1][1] - program.steps[0][0]
        if not loop - 1 <= total <= last - program.steps[0][0] + 1:
            yield f"the budget is {total}, for steps of {loop}"
        if not program.work and abs(total - loop) > 0.01:
            yield "with no GPU, the budget is not the steps' time"
    elif abs(total - (last - first)) > 0.01:
        yield "without steps, the budget is not the trace's time"

    on_gpu = sum(time for cause, time in causes.items() if cause.startswith("gpu_"))
    if on_gpu > program.gpu_busy() + 1:
        yield "the budget has more GPU time than the GPU"
    all_work = sum(end - start for start, end in program.work)
    for row in trace["ranges"] + trace["call_tree"]:
        if row["gpu_total_us"] > all_work + 0.01:
            yield f"{row['name']} has more GPU time than the GPU"

    gains = [finding.get("gain_us", 0) for finding in trace["findings"]]
    if sum(gains) > total / max(trace["budget_steps"], 1) + 1:
        yield "the findings gain more than a step takes"
    if gains != sorted(gains, reverse=True):
        yield "the findings are not largest first"
    for finding in trace["findings"]:
        if not 0 <= finding["time_pct"] <= 100 or not finding["advice"]:
            yield f"{finding} has no share or no advice"


autoprof, seeds = sys.argv[1], int(sys.argv[2])
programs = {f"seed{seed}.json": Program(seed).run() for seed in range(seeds)}
for name, program in programs.items():
    # Each is a process of its own.
    for event in program.events:
        event["pid"] *= int(name[4:-5]) + 1
    Path(name).write_text(json.dumps({"traceEvents": program.events}))
report = subprocess.run(
    [autoprof, "report", "--format", "json", *programs], capture_output=True, check=True
)
traces = json.loads(report.stdout)["traces"]
faults = [
    f"{it['file']}: {fault}" for it in traces for fault in faults_of(programs[it["file"]], it)
]
if faults or len(traces) != seeds:
    sys.exit("\n".join(faults) or f"{len(traces)} reports for {seeds} traces")
print(len({part["cause"] for trace in traces for part in trace["budget"]}), "causes seen")
