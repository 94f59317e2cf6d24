// What the recorder could not keep, counted over the life of the process.
#pragma once

#include <array>
#include <cstdint>

#include "trace/basics.h"

namespace autoprof {

enum class Loss { BufferFull, Reentrant, UnmatchedEnd, TooDeep, TextCut, WindowSkipped };

void countLoss(Loss cause);

/// The counts at one moment.
class LossCounts {
 public:
  static constexpr size_t kCauses = 6;

  static LossCounts take();
  void reportSince(const LossCounts& earlier, Losses& losses) const;

 private:
  std::array<uint64_t, kCauses> counts_{};
};

}  // namespace autoprof
