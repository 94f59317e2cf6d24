#include "sources/cpu/thread_states.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <random>

#include "model/cpu.h"
#include "sources/cpu/step_meter.h"

namespace autoprof::cpu {
namespace {

TEST(ThreadStates, IntervalsFillAThreadsLifeAndAgreeWithTheKernelsCount) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    StateTimes truth;
    Nanos time = 1;
    const auto pass = [&](Nanos& total) {
      const Nanos duration = 50'000 + static_cast<Nanos>(random() % 3'000'000);
      total += duration;
      return time += duration;
    };
    ThreadStates states([&](uint32_t /*threadId*/) { return truth.ready; });
    std::vector<ThreadIntervalRecord> all;
    states.find(7, time, true);
    for (int round = 0; round < 100; ++round) {
      const bool blocks = random() % 2 == 0;
      states.switchOut(7, pass(truth.running), blocks ? RunState::Blocked : RunState::Ready);
      if (blocks) pass(truth.blocked);
      if (!blocks || random() % 2 == 0) pass(truth.ready);
      states.switchIn(7, time);
      if (random() % 5 > 0 && round < 99) continue;
      states.cut(pass(truth.running));
      for (const ThreadIntervalRecord& interval : states.take()) all.push_back(interval);
    }

    std::sort(all.begin(), all.end(),
              [](auto a, auto b) { return std::pair(a.start, a.end) < std::pair(b.start, b.end); });
    StateTimes found;
    Nanos reached = 1;
    for (const ThreadIntervalRecord& interval : all) {
      ASSERT_EQ(interval.start, std::exchange(reached, interval.end)) << seed;
      found[static_cast<RunState>(interval.state)] += interval.end - interval.start;
    }
    ASSERT_EQ(reached, time) << seed;
    ASSERT_EQ(found.running, truth.running) << seed;
    ASSERT_LT(std::abs(found.ready - truth.ready), 100'000) << seed;
  }
}

TEST(ThreadStates, TimeBeforeASwitchThatDoesNotFitIsUnknown) {
  ThreadStates states([](uint32_t /*threadId*/) { return std::nullopt; });
  states.start(7, 10);
  states.switchIn(7, 20);
  states.switchIn(7, 50);
  states.exit(7, 60);
  std::string text;
  for (const ThreadIntervalRecord& interval : states.take()) {
    text += std::string(nameOf(static_cast<RunState>(interval.state))) + ' ' +
            std::to_string(interval.start) + ' ';
  }
  EXPECT_EQ(text, "ready 10 running 50 ");
}

TEST(Quota, NearestCgroupThatHasOneIsFoundInBothVersions) {
  const std::string root = testing::TempDir() + "cgroups-" + std::to_string(getpid());
  std::filesystem::create_directories(root + "/pod/job");
  std::filesystem::create_directories(root + "/cpu");
  std::ofstream(root + "/pod/job/cpu.max") << "max 100000\n";
  EXPECT_EQ(findQuotaStatistics("0::/pod/job\n", root), "");
  std::ofstream(root + "/pod/cpu.max") << "50000 100000\n";
  EXPECT_EQ(findQuotaStatistics("0::/pod/job\n", root), root + "/pod/cpu.stat");
  // A container sees its own cgroup as the root.
  std::ofstream(root + "/cpu/cpu.cfs_quota_us") << "50000\n";
  EXPECT_EQ(findQuotaStatistics("3:cpuset:/pod\n2:cpu,cpuacct:/docker/1\n", root),
            root + "/cpu/cpu.stat");
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace autoprof::cpu
