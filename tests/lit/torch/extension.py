# A C++ operator's marked functions show inside the operator, which shows inside its module.
#
# REQUIRES: pytorch, plugin
# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: %pytorch-python %s %S/Inputs/collatz.cpp
# RUN: %show-trace autoprof-out | FileCheck %s
#
# CHECK:      {{^}}  nn.Module: Collatz
# CHECK-NEXT: {{^}}    sample::collatz
# CHECK-NEXT: {{^}}      halve
# CHECK-NEXT: {{^}}      triple
# CHECK-NEXT: {{^}}      halve

import os
import sys

import autoprof
import torch
from torch.utils import cpp_extension

os.environ["PATH"] += os.pathsep + os.path.dirname(sys.executable)  # for Ninja

os.environ["CXX"] = "g++"
try:
    autoprof.extension_flags()
except ValueError as error:
    assert str(error).startswith('CXX="g++" is no Clang that has a plugin; unset it'), error
    del os.environ["CXX"]

cpp_extension.load(
    "sample", sys.argv[1], build_directory=".", is_python_module=False, **autoprof.extension_flags()
)


class Collatz(torch.nn.Module):
    def forward(self, number):
        return torch.ops.sample.collatz(number)


with autoprof.profile():
    assert Collatz()(6) == 8
