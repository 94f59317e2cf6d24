// The ranges that PyTorch's profiler writes of its own accord.
#pragma once

#include "model/events.h"
#include "support/text.h"

namespace autoprof {

constexpr std::string_view kModulePrefix = "nn.Module: ";
/// The Python package's range around a run of the autograd engine.
constexpr std::string_view kBackwardPass = "Backward pass";

/// The engine's range around a node has this before the node's name.
constexpr std::string_view kNodePrefix = "autograd::engine::evaluate_function: ";

/// An argument of a node: PyTorch's own number for the thread whose operator made it.
constexpr std::string_view kForwardThreadKey = "Fwd thread id";

/// A flow with this bit in its id leads from an operator to its node. Nothing waits along it.
constexpr uint64_t kBackwardLinkBit = uint64_t{1} << 63U;

/// As in "ProfilerStep#3".
inline bool isTorchProfilerStep(std::string_view name) {
  return startsWith(name, kOwnStepName) && name.substr(kOwnStepName.size(), 1) == "#";
}

/// One node of the backward pass. Those of GPU tensors run on a thread of the autograd engine.
inline bool isAutogradNode(const RangeType& type) {
  if (startsWith(type.name, "autograd::engine::evaluate_function")) return true;
  // Before PyTorch 1.10, a node had only its own name, as in "MmBackward" or "ReluBackward1".
  if (!type.file.empty() || type.category != Category::Range) return false;
  const std::string_view name = type.name.substr(0, type.name.find_last_not_of("0123456789") + 1);
  return startsWith(name, "torch::autograd::") ||
         (endsWith(name, "Backward") && name.find_first_of(": ") == std::string_view::npos);
}

/// A call of a `torch.nn.Module`, as in "nn.Module: Linear_3", or from us "nn.Module:
/// encoder.norm".
inline bool isModule(const RangeType& type) {
  return startsWith(type.name, kModulePrefix);
}

/// For a module's call or a Python frame.
inline RangeType pythonRangeType(std::string_view name) {
  return {name, Category::Range, {}, 0, {}, 0, "python_function"};
}

inline bool isPythonFrame(const RangeType& type) {
  return type.foreignCategory == "python_function" && !isModule(type) && type.name != kBackwardPass;
}

}  // namespace autoprof
