// One function runs every operator of an unmodified program. Each label is a row with its own
// kernels, and a rule that selected nothing is named.
// REQUIRES: plugin
// RUN: %clangxx %plugin %cuda-includes %s -L%sim-dir/lib -lcudart -Wl,-rpath-link,%sim-dir/lib -o %t.exe \
// RUN:   -fplugin-arg-autoprof-step=evaluate -fplugin-arg-autoprof-range=dispatch \
// RUN:   -fplugin-arg-autoprof-range=misspelt -fplugin-arg-autoprof-describe=Node=describeNode
// RUN: %on-sim AUTOPROF_STEPS=1 %t.exe 2>&1 | FileCheck %s --check-prefix=SUMMARY
// RUN: %show-trace %t/out --collapse | FileCheck %s
// SUMMARY-DAG: {{^}}dispatch[attention] 1
// SUMMARY-DAG: {{^}}dispatch[mlp] 1
// SUMMARY-DAG: the rule "range=misspelt" selected nothing
// CHECK:      thread stream
// CHECK:      dispatch[attention]
// CHECK-NEXT:   matmul x2
// CHECK-NEXT: dispatch[mlp]
// CHECK-NEXT:   matmul x3

#include <autoprof/describe.h>

#include "../../sim/cudart/compiler_abi.h"

struct Node {
  const char* name;
  int kernels;
};

void describeNode(const Node* node, autoprof_describer* describer) {
  autoprof_describe_label(describer, node->name);
}

const char stub = 0;

void dispatch(const Node& node) {
  for (int i = 0; i < node.kernels; ++i) cudaLaunchKernel(&stub, 1, 1, nullptr, 0, nullptr);
}

void evaluate() {
  dispatch({"attention", 2});
  dispatch({"mlp", 3});
}

int main() {
  char name[] = "matmul";
  __cudaRegisterFunction(nullptr, &stub, name, name, 0, nullptr, nullptr, nullptr, nullptr,
                         nullptr);
  evaluate();
  evaluate();
}
