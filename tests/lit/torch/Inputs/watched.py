"""Trains until `autoprof capture` has had its steps, and is then terminated."""

import os
import signal
import subprocess
import sys
import time

import torch

model = torch.nn.Sequential(torch.nn.Linear(2, 2))
optimizer = torch.optim.SGD(model.parameters())
command = [sys.argv[1], "capture", "--pid", str(os.getpid()), "--next", "2", "--dir", "live"]
capture = subprocess.Popen([*command, "--python-stacks", "--activities", "auto,mem"])
while capture.poll() is None:
    model(torch.ones(2)).sum().backward()
    optimizer.step()
    time.sleep(0.01)
os.kill(os.getpid(), signal.SIGTERM)
