// The names that torch.autograd.profiler.emit_nvtx gives its ranges.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "format/shapes.h"
#include "model/attributes.h"

namespace autoprof {

/// The parts of "aten::mm, seq = 3, op_id = 7, sizes = [[2, 3], [3, 4]]".
struct OperatorName {
  /// Nothing for a name that has no such parts.
  static std::optional<OperatorName> parse(std::string_view text);
  /// Such a name with sizes alone, or the plain name if there are no inputs.
  static std::string withSizes(std::string_view name, const Shapes& inputs);

  /// As in Slice.
  int64_t number() const { return sequence ? *sequence + 1 : 0; }
  Shapes shapes() const;
  Attributes attributes() const;

  std::string_view name;
  std::optional<int64_t> sequence;
  std::optional<int64_t> id;
  std::string_view sizes;
  std::string_view inputIds;
};

}  // namespace autoprof
