#include "log/scope.h"

#include <atomic>
#include <csignal>
#include <string>
#include <utility>

#include "log/event_writer.h"
#include "log/loss_counts.h"
#include "support/log.h"
#include "support/mutex.h"

namespace autoprof {
namespace {

std::atomic<bool> stoodDown{false};

/// Addresses on a signal stack say nothing about those on the thread's own.
bool hasLeft(uintptr_t busyBelow, uintptr_t frame) {
  constexpr uintptr_t kSurelySameStack = uintptr_t{16} << 10U;
  if (frame < busyBelow && busyBelow - frame < kSurelySameStack) return false;
  stack_t stack{};
  sigaltstack(nullptr, &stack);
  const auto isOnSignalStack = [&](uintptr_t address) {
    return address - reinterpret_cast<uintptr_t>(stack.ss_sp) < stack.ss_size;
  };
  if (isOnSignalStack(busyBelow) != isOnSignalStack(frame)) return isOnSignalStack(busyBelow);
  return frame >= busyBelow;
}

}  // namespace

bool recoverFromJump(uintptr_t frame) noexcept {
  if (CriticalSection::isEntered() || !hasLeft(threadState.busyBelow, frame)) return false;
  threadState.busyBelow = frame;
  threadState.muted = threadState.isNested = false;
  countLoss(Loss::Interrupted);
  if (Lane* lane = threadState.lane) {
    // The jump may have come between writing a begin and counting it in the lane's depth.
    lane->needsContext = true;
    lane->fastLimit = nullptr;
    lane->keptFrames.clear();
    orStandDown([&] { eventWriter().endRanges(*lane, lane->depth); });
  }
  threadState.busyBelow = 0;
  return true;
}

bool mayRecord() {
  if (threadState.muted) return false;
  if (threadState.isNested) countLoss(Loss::Reentrant);
  return !threadState.isNested;
}

void muteThisThread() {
  threadState.muted = true;
}

Muted::Muted() : wasMuted_(std::exchange(threadState.muted, true)) {}

Muted::~Muted() {
  threadState.muted = wasMuted_;
}

void standDown(const char* reason) noexcept {
  if (stoodDown.exchange(true)) return;
  const CriticalSection section;
  try {
    say(std::string(reason) + "; profiling stops here, and the program goes on");
  } catch (const std::bad_alloc&) {
    printText("autoprof: out of memory; profiling stops here, and the program goes on\n");
  }
}

bool hasStoodDown() {
  return stoodDown.load(std::memory_order_relaxed);
}

}  // namespace autoprof
