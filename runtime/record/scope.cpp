#include "record/scope.h"

#include <atomic>
#include <string>
#include <utility>

#include "record/lane.h"
#include "record/loss_counts.h"
#include "support/log.h"

namespace autoprof {
namespace {

std::atomic<bool> stoodDown{false};

}  // namespace

RuntimeScope::RuntimeScope() noexcept {
  ++threadState.busy;
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

RuntimeScope::~RuntimeScope() {
  std::atomic_signal_fence(std::memory_order_seq_cst);
  --threadState.busy;
}

bool mayRecord() {
  if (threadState.muted) return false;
  if (threadState.busy == 1) return true;
  countLoss(Loss::Reentrant);
  return false;
}

void muteThisThread() {
  threadState.muted = true;
}

Muted::Muted() : wasMuted_(std::exchange(threadState.muted, true)) {}

Muted::~Muted() {
  threadState.muted = wasMuted_;
}

bool interruptedLockHolder() {
  return threadState.busy % ThreadState::kLockFree > 1 && !threadState.muted;
}

void standDown(const char* reason) noexcept {
  if (stoodDown.exchange(true)) return;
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
