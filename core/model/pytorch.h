// The ranges that PyTorch's profiler writes of its own accord.
#pragma once

#include "model/events.h"
#include "support/text.h"

namespace autoprof {

/// One node of the backward pass. Those of GPU tensors run on a thread of the autograd engine.
inline bool isAutogradNode(const RangeType& type) {
  if (startsWith(type.name, "autograd::engine::evaluate_function")) return true;
  // Before PyTorch 1.10, a node had only its own name, as in "MmBackward" or "ReluBackward1".
  if (!type.file.empty() || type.category != Category::Range) return false;
  const std::string_view name = type.name.substr(0, type.name.find_last_not_of("0123456789") + 1);
  return startsWith(name, "torch::autograd::") ||
         (endsWith(name, "Backward") && name.find_first_of(": ") == std::string_view::npos);
}

/// A call of a `torch.nn.Module`, as in "nn.Module: Linear_3".
inline bool isModule(const RangeType& type) {
  return startsWith(type.name, "nn.Module: ");
}

inline bool isPythonFrame(const RangeType& type) {
  return type.foreignCategory == "python_function" && !isModule(type);
}

}  // namespace autoprof
