// What GPUs can do at best, by their vendors' data sheets.
#pragma once

#include <string_view>

#include "model/gpu.h"

namespace autoprof {

/// Per second, and without sparsity. Each is 0 if it is unknown.
struct Peaks {
  double flops = 0;
  double bytes = 0;
  double mostFlops = 0;  ///< a limit even where the precision, and so `flops`, is unknown
};

/// The precision is an `ElementType`'s name, "tf32", or empty for one of fp32 and tf32.
Peaks peaksOf(const Device& device, std::string_view precision);

/// What a kernel multiplies fp32 tensors in: "fp32", "tf32", or empty if that is unknown.
std::string_view precisionOfFloatKernel(const Device* device, std::string_view kernel);

}  // namespace autoprof
