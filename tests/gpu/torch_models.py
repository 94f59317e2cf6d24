"""Trains a small transformer on the GPU under autoprof, and prints what PyTorch itself measures.

torch_models.py kernels | memory | beside
"""

import ctypes
import json
import os
import sys
import tempfile
from pathlib import Path

import torch
from torch import nn

# The C API needs no build of the Python package for this machine's Python.
runtime = ctypes.CDLL(os.environ["AUTOPROF_RUNTIME"])

model = nn.TransformerEncoder(nn.TransformerEncoderLayer(256, 4, batch_first=True), 2).cuda()
optimizer = torch.optim.AdamW(model.parameters())
batch = torch.randn(16, 128, 256, device="cuda")


def train():
    optimizer.zero_grad()
    model(batch).square().mean().backward()
    optimizer.step()
    torch.cuda.synchronize()


def train_under_torch_profiler():
    with torch.profiler.profile() as profiler:
        train()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trace.json")
        profiler.export_chrome_trace(str(path))
        events = json.loads(path.read_text())["traceEvents"]
    kernels = [event for event in events if event.get("cat") == "kernel"]
    print("kernels", len(kernels))
    print("kernel_us", sum(kernel["dur"] for kernel in kernels))
    products = [event for event in profiler.events() if event.name in ("aten::mm", "aten::addmm")]
    print("product_kernels", sum(len(event.kernels) for event in products))


for step in range(8):
    runtime.autoprof_next_step(None)
    torch.cuda.reset_peak_memory_stats()
    if step in {"kernels": [2], "memory": [], "beside": [2, 5]}[sys.argv[1]]:
        train_under_torch_profiler()
    else:
        train()
    print("peak", torch.cuda.max_memory_allocated())
    print("peak_reserved", torch.cuda.max_memory_reserved())
