#pragma once

#include <cstdint>
#include <deque>
#include <string_view>

#include "format/basics.h"

namespace autoprof {

/// Finds the E event that ends each B event.
class Pairing {
 public:
  /// Where the end belongs, which must stay in place; null for an event that is of no use.
  void begin(uint32_t row, std::string_view name, Nanos time, Nanos* end);
  /// The name may be empty.
  void end(uint32_t row, std::string_view name, Nanos time);

  /// Sets each end, to kNoEnd if there is none. Returns how many E events had no B.
  uint64_t finish();
  Nanos latest() const { return latest_; }

  static constexpr Nanos kNoEnd = INT64_MIN;

 private:
  struct Edge {
    Nanos time;
    Nanos* end;
    uint32_t nameHash;  ///< 0 without a name
    uint32_t row : 31;
    uint32_t isEnd : 1;
  };

  uint64_t pair();

  std::deque<Edge> edges_;
  Nanos latest_ = kNoEnd;
};

}  // namespace autoprof
