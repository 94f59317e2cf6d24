"""A PyTorch loop that knows nothing of autoprof. With `profile`, it prints PyTorch's own counts."""

import contextlib
import sys

import torch
from torch.cuda import nvtx

model = torch.nn.Sequential(torch.nn.Linear(512, 2048), torch.nn.GELU(), torch.nn.Linear(2048, 512))
model.cuda()
optimizer = torch.optim.AdamW(model.parameters())
batch = torch.randn(1024, 512)

calls = torch.zeros(1, device="cuda")
count_call = torch.cuda.CUDAGraph()
with torch.cuda.graph(count_call), nvtx.range("count"):
    calls += 1

for step in range(8):
    profiled = sys.argv[1:] == ["profile"] and step == 4
    profiler = torch.profiler.profile() if profiled else contextlib.nullcontext()
    with profiler, nvtx.range(f"Train step {step}"):
        with nvtx.range("forward"):
            loss = model(batch.cuda()).square().mean()
        with nvtx.range("backward"):
            loss.backward()
        with nvtx.range("optimize"):
            optimizer.step()
            optimizer.zero_grad()
            count_call.replay()
        print("loss", loss.item())
    if profiled:
        on_gpu = [e for e in profiler.events() if e.device_type == torch.autograd.DeviceType.CUDA]
        print("gpu_events", sum(not e.is_user_annotation for e in on_gpu))
