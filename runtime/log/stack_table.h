#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "format/memory_records.h"

namespace autoprof {

/// Numbers stacks as a tree of frames, so that an allocation carries its stack in four bytes.
/// It takes no lock, and lives in zeroed memory that is touched only as it fills.
class StackTable {
 public:
  struct Node {
    uint64_t frame;
    StackId parent;
    StackId nextInBucket;
  };

  /// Returns `parent` if the table is full.
  StackId extend(StackId parent, uint64_t frame);
  const Node& operator[](StackId id) const { return nodes_[id]; }

 private:
  std::atomic<StackId> lastId_;
  std::array<std::atomic<StackId>, size_t{1} << 16U> buckets_;
  std::array<Node, size_t{1} << 20U> nodes_;
};

/// One thread's last stack, as the next one mostly shares its outer frames.
class StackCache {
 public:
  static constexpr size_t kDeepest = 128;

  /// Frames go from the outermost inwards; those past kDeepest are left out.
  void begin() { depth_ = 0; }
  void add(StackTable& table, uint64_t frame) {
    if (depth_ == kDeepest) return;
    if (depth_ >= known_ || frames_[depth_] != frame) {
      frames_[depth_] = frame;
      ids_[depth_] = table.extend(id(), frame);
      known_ = depth_ + 1;
    }
    ++depth_;
  }
  void forget() { known_ = 0; }
  StackId id() const { return depth_ == 0 ? 0 : ids_[depth_ - 1]; }

 private:
  size_t depth_ = 0;
  size_t known_ = 0;
  std::array<uint64_t, kDeepest> frames_;
  std::array<StackId, kDeepest> ids_;
};

}  // namespace autoprof
