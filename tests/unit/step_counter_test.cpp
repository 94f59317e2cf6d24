#include "windows/step_counter.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <mutex>
#include <random>
#include <thread>
#include <vector>

#include "options/schedule.h"

namespace autoprof {
namespace {

TEST(StepCounter, NumbersAsAPlainCounterDoesAndNeverPastItsGrant) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    StepCounter counter;
    int64_t next = counter.take(0) + 1;
    int64_t grantEnd = next;
    uint64_t seen = 1;
    for (int event = 0; event < 500; ++event) {
      const uint64_t dice = random() % 20;
      if (dice == 0) {
        // Around the edges of 32 bits, which is all of a number that a grant's word holds.
        grantEnd = next = (static_cast<int64_t>(random() % 9) - 4) * (int64_t{1} << 31U) - 3;
        counter.set(next);
      } else if (dice < 4) {
        grantEnd = random() % 4 == 0 ? kNoStep : next + static_cast<int64_t>(random() % 8);
        counter.grantUntil(grantEnd);
      } else {
        const std::optional<int64_t> granted = counter.takeGranted();
        ASSERT_EQ(granted.has_value(), next < grantEnd);
        ASSERT_EQ(granted ? *granted : counter.take(0), next);
        ASSERT_EQ(counter.state().last, next++);
        ++seen;
      }
      ASSERT_EQ(counter.state().next, next);
      ASSERT_EQ(counter.state().seen, seen);
    }
  }
}

TEST(StepCounter, ThreadsGetEachNumberOnceWhileGrantsComeAndGo) {
  constexpr int kThreads = 4;
  constexpr int kSteps = 50'000;
  StepCounter counter;
  std::mutex lock;
  std::vector<int64_t> numbers(size_t{kThreads} * kSteps);
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([&, first = thread * kSteps] {
      for (int step = 0; step < kSteps; ++step) {
        std::optional<int64_t> number = step % 37 == 0 ? std::nullopt : counter.takeGranted();
        if (!number) {
          const std::lock_guard guard(lock);
          number = counter.take(0);
          counter.grantUntil(*number + step % 50);
        }
        numbers[first + step] = *number;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  std::sort(numbers.begin(), numbers.end());
  for (size_t i = 0; i < numbers.size(); ++i) ASSERT_EQ(numbers[i], static_cast<int64_t>(i));
}

/// Where a grant must end: at the first step that the schedule acts on.
template <class ActionAt>
int64_t firstActiveBySearch(int64_t step, ActionAt actionAt) {
  for (int64_t later = step; later < 200; ++later) {
    if (actionAt(later) != StepAction::None) return later;
  }
  return kNoStep;
}

TEST(Schedules, NextActiveStepIsWhatASearchFinds) {
  std::mt19937 random(1);
  const auto upTo = [&](unsigned most) { return static_cast<int64_t>(random() % (most + 1)); };
  for (int round = 0; round < 2000; ++round) {
    const int64_t step = upTo(60) - 5;
    const Cycle cycle{"", upTo(4), upTo(2), 1 + upTo(3), upTo(3), upTo(9), upTo(1)};
    ASSERT_EQ(cycle.nextActiveIndex(step),
              firstActiveBySearch(step, [&](int64_t at) { return cycle.actionAt(at); }));
    StepSpan span;
    span.first = upTo(40) - 1;
    span.end = upTo(3) == 0 ? StepSpan::kEndless : span.first + 1 + upTo(9);
    ASSERT_EQ(span.nextActiveStep(step),
              firstActiveBySearch(step, [&](int64_t at) { return span.actionAt(at); }));
  }
}

}  // namespace
}  // namespace autoprof
