#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "format/stacks.h"

namespace autoprof {

/// Numbers stacks. It takes no lock, and lives in zeroed memory that is touched only as it fills.
class StackTable {
 public:
  /// Returns `parent` if the table is full.
  StackId extend(StackId parent, uint64_t frame);
  StackNode operator[](StackId id) const { return {nodes_[id].frame, nodes_[id].parent}; }
  StackId lastId() const { return std::min<StackId>(lastId_, nodes_.size() - 1); }

 private:
  struct Node {
    uint64_t frame;
    StackId parent;
    StackId nextInBucket;
  };

  std::atomic<StackId> lastId_;
  std::array<std::atomic<StackId>, size_t{1} << 16U> buckets_;
  std::array<Node, size_t{1} << 20U> nodes_;
};

/// The process's two tables: the frames of the one are SiteIds, and of the other return addresses.
/// Each is null until it is first needed.
extern std::atomic<StackTable*> rangeStacks;
extern std::atomic<StackTable*> nativeStacks;
/// Throws std::bad_alloc. May be repeated.
void startStackTable(std::atomic<StackTable*>& table);

/// One thread's last stack, as the next one mostly shares its outer frames.
class StackCache {
 public:
  /// Frames go from the outermost inwards; those past kDeepestStack are left out.
  void begin() { depth_ = 0; }
  void add(StackTable& table, uint64_t frame) {
    if (depth_ == kDeepestStack) return;
    if (depth_ >= known_ || frames_[depth_] != frame) {
      frames_[depth_] = frame;
      ids_[depth_] = table.extend(id(), frame);
      known_ = depth_ + 1;
    }
    ++depth_;
  }
  /// The id of these frames if the cache knows them all, and otherwise nothing.
  std::optional<StackId> find(const uint32_t* frames, size_t depth) const {
    if (depth > known_) return std::nullopt;
    for (size_t i = 0; i < depth; ++i) {
      if (frames_[i] != frames[i]) return std::nullopt;
    }
    return depth == 0 ? 0 : ids_[depth - 1];
  }
  void forget() { known_ = 0; }
  StackId id() const { return depth_ == 0 ? 0 : ids_[depth_ - 1]; }

 private:
  size_t depth_ = 0;
  size_t known_ = 0;
  std::array<uint64_t, kDeepestStack> frames_;
  std::array<StackId, kDeepestStack> ids_;
};

}  // namespace autoprof
