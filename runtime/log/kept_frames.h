#pragma once

#include <array>
#include <cstdint>

namespace autoprof {

/// The frames that stay on a thread's stacks only because a range covers their tail call.
class KeptFrames {
 public:
  bool keep(uintptr_t address, uint32_t bytes) {
    release(address);
    if (count_ == frames_.size() || bytes > kMostBytes - bytes_) return false;
    frames_[count_++] = {address, bytes};
    bytes_ += bytes;
    return true;
  }

  /// Also forgets the frames just below, which an exception or a longjmp has left. Those further
  /// away stay, since they may be alive on the stack of another fiber.
  void release(uintptr_t address) {
    constexpr uintptr_t kSurelySameStack = 1024;
    for (uint32_t i = count_; i-- > 0;) {
      if (address - frames_[i].address > kSurelySameStack) continue;
      bytes_ -= frames_[i].bytes;
      frames_[i] = frames_[--count_];
    }
  }

  void clear() { count_ = bytes_ = 0; }

 private:
  static constexpr uint32_t kMostBytes = 16 << 10;

  struct Frame {
    uintptr_t address;
    uint32_t bytes;
  };

  uint32_t count_ = 0;
  uint32_t bytes_ = 0;
  std::array<Frame, 128> frames_;
};

}  // namespace autoprof
