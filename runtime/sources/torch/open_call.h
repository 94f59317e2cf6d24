#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <new>

#include "log/scope.h"
#include "sources/torch/record_function.h"

namespace autoprof::torch {

/// A call between its two callbacks. PyTorch deletes it, on any thread.
struct OpenCall final : ObserverContext {
  static std::unique_ptr<OpenCall> make(Lane& lane);

  static void* operator new(size_t size) { return ::operator new(size); }
  static void operator delete(void* call);

  explicit OpenCall(Lane& ofLane) : lane(&ofLane), threadId(ofLane.threadId) {}

  Lane* lane;
  uint64_t key = 0;  ///< 0 if it was not recorded
  uint32_t threadId;
  bool isOnStack = false;
  bool endsStep = false;
};

/// The first lanes have one for each depth, so that the usual call allocates nothing. Only the
/// lane's thread takes it.
struct CallSlot {
  alignas(OpenCall) std::array<char, sizeof(OpenCall)> bytes;
  std::atomic<bool> isTaken;
};
inline std::array<std::array<CallSlot, 32>, 64> callSlots;

inline std::unique_ptr<OpenCall> OpenCall::make(Lane& lane) {
  if (lane.index < callSlots.size() && lane.pushedCount < callSlots[0].size()) {
    CallSlot& slot = callSlots[lane.index][lane.pushedCount];
    if (!slot.isTaken.load(std::memory_order_acquire)) {
      slot.isTaken.store(true, std::memory_order_relaxed);
      return std::unique_ptr<OpenCall>(::new (slot.bytes.data()) OpenCall(lane));
    }
  }
  return std::make_unique<OpenCall>(lane);
}

inline void OpenCall::operator delete(void* call) {
  if (reinterpret_cast<uintptr_t>(call) - reinterpret_cast<uintptr_t>(&callSlots) <
      sizeof callSlots) {
    static_cast<CallSlot*>(call)->isTaken.store(false, std::memory_order_release);
    return;
  }
  // This free is not the program's.
  const RuntimeScope scope;
  ::operator delete(call);
}

}  // namespace autoprof::torch
