// How much PyTorch's operators compute and move, by their shapes.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "format/shapes.h"
#include "model/kernel_class.h"

namespace autoprof {

/// What one call must do.
struct OperatorCost {
  double flops = 0;  ///< a multiply-add is two; 0 for elementwise work and reductions
  double bytes = 0;  ///< if each input is read once and each output is written once
  std::string_view elementType;
  std::string operands;  ///< as in "[8, 64] [64, 32]"
};

struct Operator {
  using Formula = std::optional<OperatorCost> (*)(const Operator&, const Shapes&);
  /// The places of the arguments that its formula needs.
  struct Places {
    size_t first = 0;
    size_t second = 0;
    size_t third = 0;
  };

  std::string_view names;  ///< separated by blanks, and without `aten::`
  KernelClass kernelClass;
  Formula formula;
  Places places;

  /// Empty if the shapes do not settle it.
  std::optional<OperatorCost> costOf(const Shapes& shapes) const { return formula(*this, shapes); }
  bool multiplies() const {
    return kernelClass != KernelClass::Elementwise && kernelClass != KernelClass::Reduction;
  }
};

/// Null if there is no formula for it.
const Operator* operatorNamed(std::string_view name);

}  // namespace autoprof
