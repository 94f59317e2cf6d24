// Tells autoprof about graph.c's types. The compiler's -include brings it in.
#pragma once

#include <autoprof/describe.h>

#include "graph.h"

static inline void describeTensor(const Tensor* tensor, autoprof_describer* describer) {
  const int64_t dims[] = {tensor->rows, tensor->cols};
  autoprof_describe_dims(describer, dims, 2);
}

static inline void describeNode(const Node* node, autoprof_describer* describer) {
  autoprof_describe_label(describer, node->name);
  describeTensor(node->output, describer);
}
