// PyTorch's operators in the log. Each is a Push in one of two domains, and a Pop.
// The Push's extra holds flags, and its second text is empty or a TorchCall with the inputs.
// The Pop's extra is the thread of the Push, if that is another.
#pragma once

#include <string_view>

#include "format/log_entries.h"
#include "format/shapes.h"
#include "format/torch_inputs.h"

namespace autoprof {

// No site has these ids.
constexpr Domain kTorchAnnotations = kLargestSubject - 1;
constexpr Domain kTorchOperators = kLargestSubject;

constexpr bool isTorchDomain(Domain domain) {
  return domain >= kTorchAnnotations;
}

/// The call may go on after its caller has returned.
constexpr uint32_t kTorchAsync = 1;

/// The type of a parameter whose value is the sizes of its tensors, as JSON.
constexpr std::string_view kTensorListType = "TensorList";

/// These take a Push's second text.
TorchCall torchCallIn(std::string_view details);
std::string_view torchInputsIn(std::string_view details);

/// With the types and values that PyTorch's profiler writes.
Shapes unpackTorchInputs(std::string_view inputs, const SiteLookup& sites);

}  // namespace autoprof
