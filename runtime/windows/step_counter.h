#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

namespace autoprof {

/// Numbers the steps of one kind. The numbers that no window needs are granted ahead, and a step
/// takes one of those with a single atomic instruction. All other steps are numbered under the
/// windows' lock, so that they reach the windows in order.
class StepCounter {
 public:
  /// These three take no lock. They fail once the grant is used up or revoked.
  std::optional<int64_t> takeGranted() { return numberIn(word_.fetch_add(kOneStep)); }
  std::optional<int64_t> peekGranted() const { return numberIn(word_.load()); }
  /// Only if it is the next.
  bool takeGranted(int64_t number) {
    uint64_t word = word_.load();
    return numberIn(word) == number && word_.compare_exchange_strong(word, word + kOneStep);
  }

  // The rest need the windows' lock, and end the grant.

  struct State {
    std::optional<int64_t> next;  ///< unset until the first step, as `first_step` may change
    uint64_t seen = 0;
    int64_t first = 0;
    int64_t last = 0;
  };

  /// `start` is the number of the kind's first step, unless the counter was set.
  int64_t take(int64_t start);
  void set(int64_t next);
  /// Grants the numbers from the next to just before this one, or a billion of them.
  void grantUntil(int64_t end);
  void revoke();
  /// Returns the state that it had.
  State exchange(State state);

  /// Leaves the grant as it is.
  State state() const { return after(word_.load()); }

 private:
  // The word's high half is the low half of the next number. Its low half counts up to kUsedUp.
  static constexpr uint64_t kOneStep = uint64_t{1} << 32U | 1U;
  static constexpr uint32_t kUsedUp = 1U << 31U;
  static constexpr int64_t kLargestGrant = int64_t{1} << 30U;

  std::optional<int64_t> numberIn(uint64_t word) const {
    if (word & kUsedUp) return std::nullopt;
    // A newer grant may have moved the base by now, but not far.
    const int64_t base = base_.load(std::memory_order_relaxed);
    return base +
           static_cast<int32_t>(static_cast<uint32_t>(word >> 32U) - static_cast<uint32_t>(base));
  }
  State after(uint64_t word) const;

  // Threads share the first cache line, and fight over the second.
  std::atomic<int64_t> base_{0};
  State state_;  ///< as of the grant's start
  uint32_t granted_ = 0;
  alignas(64) std::atomic<uint64_t> word_{kUsedUp};

 public:
  /// The thread whose loose step is open, or 0. It is here to share the word's cache line.
  std::atomic<uint32_t> looseThread{0};
};

}  // namespace autoprof
