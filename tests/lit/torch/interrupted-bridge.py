# Ctrl-C while the bridge is compiled leaves nothing of the profile behind, as a notebook needs.
# REQUIRES: old-pytorch
# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: env XDG_CACHE_HOME=%t/cache %old-pytorch-python %s 2>&1 \
# RUN:   | FileCheck %s --implicit-check-not 'never reached'
# CHECK: the next run tries again

import os
import signal
from pathlib import Path

import autoprof
import checks
import torch

signal.signal(signal.SIGINT, signal.default_int_handler)
compiler = Path("compiler").absolute()
compiler.write_text(f"#!/bin/sh\nkill -INT {os.getpid()}\nexit 130\n")
compiler.chmod(0o755)
os.environ["CXX"] = str(compiler)

checks.raises(KeyboardInterrupt, "", autoprof.profile(steps="5:8", dir="first").start)
with autoprof.profile(quiet=True) as profiler:
    torch.ones(1)
assert "aten::ones" in checks.tree(profiler.traces[0])
assert "first" not in profiler.traces[0].parts
