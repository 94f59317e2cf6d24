"""Leaves a snapshot for each way in which tensors come and go: tensor_owners.py FOLDER"""

import contextlib
import io
import sys
import threading
from pathlib import Path

import autoprof
import torch
from torch import nn

FOLDER = Path(sys.argv[1])


def profile(name, activities="auto,mem", **options):
    return autoprof.profile(dir=FOLDER / name, activities=activities, quiet=True, **options)


def tensor(size):
    return torch.empty(size, dtype=torch.uint8)


def on_another_thread(work):
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()


def modules():
    model = nn.Sequential(nn.Linear(64, 8192, bias=False), nn.ReLU())
    batch = torch.ones(128, 64)
    with profile("modules"):
        model(batch).sum().backward()


def threads():
    kept = [tensor(500)]
    with profile("threads", steps="2") as profiler:
        for step in range(4):
            if step == 0:
                kept.extend([tensor(1000), tensor(2000)])
            if step == 2:
                on_another_thread(lambda: kept.insert(0, tensor(3000)))
                on_another_thread(kept.pop)
                del kept[1]
                tensor(4000).share_memory_()
            profiler.step()


def python_stacks():
    def activate():
        return nn.functional.relu(torch.zeros(1000))

    with profile("python", python_stacks=True):
        activate()


def heap():
    with profile("heap", "auto,mem,heap"):
        tensor(7654321)


def exhaustion():
    ready = []
    with profile("exhaustion", on_trace_ready=ready.append), autoprof.range("greedy"):
        try:
            tensor(1 << 47)
        except RuntimeError as error:
            print("PyTorch raised:", error)
    assert [path.suffix for path in ready] == [".gz"], ready


def omissions():
    with contextlib.redirect_stderr(io.StringIO()) as said:
        for _ in range(2):
            with autoprof.capture(dir=FOLDER / "omissions", activities="cpu,mem"):
                pass
    (operators,) = said.getvalue().splitlines()
    assert "add torch to activities" in operators


for case in (modules, threads, python_stacks, heap, exhaustion, omissions):
    case()
