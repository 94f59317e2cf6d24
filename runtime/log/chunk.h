#pragma once

#include <cstdint>

#include "log/lane.h"

namespace autoprof {

/// A piece of the log. Its life is measured in moments: the log counts one for each change made
/// under its lock.
struct Chunk {
  // Small enough for a thousand threads to have one each, and large enough for 4,000 ranges.
  static constexpr size_t kBytes = size_t{64} * 1024;
  static constexpr size_t kWords = kBytes / sizeof(Word);
  static constexpr uint64_t kStillOpen = UINT64_MAX;

  ChunkView view() const {
    return {words, sealed == kStillOpen ? lane->cursor.load(std::memory_order_acquire) : end};
  }

  Word* words = nullptr;
  Word* end = nullptr;   ///< of what was written, once sealed
  Lane* lane = nullptr;  ///< null while it is free
  uint64_t born = 0;
  uint64_t sealed = kStillOpen;
  ClockAnchor sealedAt;
  uint32_t holds = 0;
  Chunk* next = nullptr;  ///< of all chunks
  Chunk* nextFree = nullptr;
};

}  // namespace autoprof
