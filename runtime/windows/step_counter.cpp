#include "windows/step_counter.h"

#include <algorithm>
#include <utility>

namespace autoprof {

StepCounter::State StepCounter::after(uint64_t word) const {
  const uint32_t left = kUsedUp - std::min(static_cast<uint32_t>(word), kUsedUp);
  const uint32_t taken = granted_ - left;
  State state = state_;
  if (taken == 0 || !state.next) return state;
  *state.next += taken;
  state.last = *state.next - 1;
  state.seen += taken;
  return state;
}

void StepCounter::revoke() {
  state_ = after(word_.exchange(kUsedUp));
  granted_ = 0;
}

int64_t StepCounter::take(int64_t start) {
  revoke();
  state_.last = state_.next.value_or(start);
  state_.next = state_.last + 1;
  if (state_.seen++ == 0) state_.first = state_.last;
  return state_.last;
}

void StepCounter::set(int64_t next) {
  // Keeps the schedules' sums far from overflow, whatever number a caller gives.
  constexpr int64_t kLargestNumber = int64_t{1} << 61U;
  revoke();
  state_.next = std::clamp(next, -kLargestNumber, kLargestNumber);
}

StepCounter::State StepCounter::exchange(State state) {
  revoke();
  return std::exchange(state_, state);
}

void StepCounter::grantUntil(int64_t end) {
  revoke();
  if (state_.seen == 0 || !state_.next || end <= *state_.next) return;
  const int64_t next = *state_.next;
  granted_ = static_cast<uint32_t>(std::min(end, next + kLargestGrant) - next);
  base_.store(next, std::memory_order_relaxed);
  word_ = static_cast<uint64_t>(next) << 32U | (kUsedUp - granted_);
}

}  // namespace autoprof
