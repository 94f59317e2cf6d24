// The one classification of kernels, which every figure uses.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace autoprof {

enum class KernelClass : uint8_t {
  Gemm,
  Attention,
  Convolution,
  Elementwise,
  Reduction,
  Communication,
  Other
};
constexpr size_t kKernelClassCount = 7;

/// As in the report's JSON.
constexpr std::string_view nameOf(KernelClass kernelClass) {
  constexpr std::string_view kNames[] = {"gemm",      "attention",     "convolution", "elementwise",
                                         "reduction", "communication", "other"};
  return kNames[static_cast<size_t>(kernelClass)];
}

/// Takes the demangled name.
KernelClass classOfKernel(std::string_view name);

inline bool isCommunicationKernel(std::string_view name) {
  return classOfKernel(name) == KernelClass::Communication;
}

}  // namespace autoprof
