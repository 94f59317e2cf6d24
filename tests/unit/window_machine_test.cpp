#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>
#include <set>
#include <string>
#include <utility>

#include "windows/machine.h"

namespace autoprof {
namespace {

using Actions = WindowMachine::Actions;
using Type = WindowMachine::Action::Type;
using Votes = std::vector<WindowMachine::Vote>;

constexpr StepAction kNone = StepAction::None;
constexpr StepAction kWarmup = StepAction::Warmup;
constexpr StepAction kRecord = StepAction::Record;
constexpr StepAction kLast = StepAction::RecordAndSave;

/// As in "prepare1 open1", with each action's window.
std::string text(const Actions& actions) {
  const std::map<Type, std::string> names{{Type::Prepare, "prepare"}, {Type::Open, "open"},
                                          {Type::TakeStep, "take"},   {Type::Save, "save"},
                                          {Type::Discard, "discard"}, {Type::Skip, "skip"}};
  std::string all;
  for (const auto& action : actions) {
    all += (all.empty() ? "" : " ") + names.at(action.type) + std::to_string(action.window);
  }
  return all;
}

class Machine : public testing::Test {
 protected:
  std::string begin(StepId step, StepAction action, KindId kind = 1) {
    return text(machine.beginStep(step, kind, {{1, 0, action}}));
  }
  std::string end(StepId step) { return text(machine.endStep(step)); }

  WindowMachine machine;
};

TEST_F(Machine, WindowWarmsUpAndIsSavedWhenItsLastStepEnds) {
  EXPECT_EQ(begin(1, kNone), "");
  EXPECT_TRUE(machine.isIdle());
  EXPECT_EQ(begin(2, kWarmup), "prepare1");
  EXPECT_EQ(begin(3, kRecord), "open1 take1");
  EXPECT_EQ(end(3), "");
  EXPECT_EQ(begin(4, kLast), "take1");
  EXPECT_EQ(end(4), "save1");
  EXPECT_TRUE(machine.isIdle());
}

TEST_F(Machine, WindowWaitsForStepsThatEndOutOfOrder) {
  begin(1, kRecord);
  begin(2, kLast);
  EXPECT_EQ(begin(3, kRecord), "prepare2 open2 take2");
  EXPECT_EQ(end(2), "");
  EXPECT_EQ(end(1), "save1");
}

TEST_F(Machine, StepThatIsNotWantedEndsTheWindowOfItsKindAlone) {
  begin(1, kRecord);
  end(1);
  EXPECT_EQ(begin(2, kNone, 2), "");
  EXPECT_EQ(begin(3, kWarmup), "save1 prepare2");
  EXPECT_EQ(begin(4, kNone), "discard2");
}

TEST_F(Machine, CounterThatGoesBackStartsANewWindow) {
  begin(1, kRecord);
  EXPECT_EQ(text(machine.rewind(1)), "");
  EXPECT_EQ(begin(2, kRecord), "prepare2 open2 take2");
  EXPECT_EQ(end(1), "save1");
}

TEST_F(Machine, ProvisionalWindowGivesWayToItsOwnGroupAlone) {
  EXPECT_EQ(text(machine.open(2, 0, true)), "prepare1 open1");
  machine.open(3, 7, true);
  EXPECT_EQ(begin(1, kWarmup), "prepare3");
  EXPECT_EQ(begin(2, kRecord), "discard1 open3 take3");
  EXPECT_EQ(text(machine.exit()), "save2 save3");
}

TEST_F(Machine, ProvisionalWindowOutlastsAStepThatMayBeNone) {
  machine.setStepsUnsure(true);
  machine.open(2, 0, true);
  EXPECT_EQ(begin(1, kRecord), "prepare2 open2 take2");
  EXPECT_EQ(text(machine.discard(2)), "discard2");
  EXPECT_EQ(end(1), "");
  EXPECT_EQ(begin(2, kRecord), "prepare3 open3 take3");
  EXPECT_EQ(end(2), "discard1");
}

TEST_F(Machine, WindowWithoutStepsIsDiscardedOnRequest) {
  machine.open(2, 0, false);
  begin(1, kNone);
  machine.open(3, 0, false);
  EXPECT_EQ(text(machine.close(2, Disposition::SaveIfItHasSteps)), "save1");
  EXPECT_EQ(text(machine.close(3, Disposition::SaveIfItHasSteps)), "discard2");
}

TEST_F(Machine, WindowsAreSkippedWhileTooManyAreUnsaved) {
  machine.setUnsaved(WindowMachine::kMostUnsaved);
  EXPECT_EQ(begin(1, kRecord), "");
  EXPECT_EQ(begin(2, kLast), "skip0");
  EXPECT_EQ(text(machine.open(2, 0, false)), "skip0");
  machine.setUnsaved(0);
  EXPECT_EQ(begin(3, kLast), "prepare1 open1 take1");
}

TEST_F(Machine, OnlyACaptureOpensAfterExitAndNothingAfterAFailure) {
  machine.exit();
  EXPECT_EQ(begin(1, kRecord), "");
  EXPECT_EQ(text(machine.open(2, 0, false)), "prepare1 open1");
  EXPECT_EQ(text(machine.fail()), "discard1");
  machine.exit();
  EXPECT_EQ(text(machine.open(2, 0, false)), "");
}

TEST_F(Machine, OldestWarmUpGoesWhenThereAreTooMany) {
  KindId kind = 1;
  for (; kind <= WindowMachine::kMostWarmingUp; ++kind) begin(kind, kWarmup, kind);
  EXPECT_EQ(begin(kind, kWarmup, kind), "prepare65 discard1");
}

/// Follows the actions from outside, and fails on any that breaks the machine's contract.
class Observer {
 public:
  /// With `isForced`, a window may end while its steps are open.
  void follow(const Actions& actions, StepId beginning, bool isForced) {
    for (const auto& action : actions) {
      if (action.type == Type::Skip) continue;
      if (action.type == Type::Prepare) {
        ASSERT_GT(action.window, std::exchange(lastWindow_, action.window));
        live[action.window].client = action.client;
        continue;
      }
      ASSERT_TRUE(live.count(action.window));
      Window& window = live[action.window];
      ASSERT_EQ(window.client, action.client);
      if (action.type == Type::Open) {
        ASSERT_FALSE(std::exchange(window.isOpen, true));
      } else if (action.type == Type::TakeStep) {
        ASSERT_TRUE(window.isOpen);
        ASSERT_TRUE(window.openSteps.insert(beginning).second);
        ++window.steps;
      } else {
        ASSERT_TRUE(window.isOpen || action.type == Type::Discard);
        ASSERT_TRUE(isForced || window.openSteps.empty());
        ASSERT_TRUE(isForced || window.steps == 0 || action.type == Type::Save);
        live.erase(action.window);
      }
    }
  }

  struct Window {
    ClientId client = 0;
    bool isOpen = false;
    size_t steps = 0;
    std::set<StepId> openSteps;
  };
  std::map<WindowId, Window> live;

 private:
  WindowId lastWindow_ = 0;
};

class RandomEvents {
 public:
  explicit RandomEvents(unsigned seed) : random_(seed) {}

  void run() {
    for (int event = 0; event < 300 && !testing::Test::HasFailure(); ++event) {
      takeOne();
      ASSERT_EQ(machine_.isIdle(), observer_.live.empty());
    }
    // Once each kind has had a step that nobody wants and all have ended, only captures are left.
    for (KindId kind = 1; kind <= kKinds; ++kind) begin(kind, {});
    while (!openSteps_.empty()) end();
    for (const auto& [id, window] : observer_.live) ASSERT_GT(window.client, kVoters);
    observer_.follow(machine_.exit(), 0, true);
    ASSERT_TRUE(observer_.live.empty());
  }

 private:
  static constexpr KindId kKinds = 3;
  static constexpr ClientId kVoters = 3;

  unsigned below(size_t limit) { return static_cast<unsigned>(random_() % limit); }

  void takeOne() {
    const unsigned dice = below(1000);
    if (dice < 430) {
      Votes votes;
      for (ClientId client = 1; client <= kVoters; ++client) {
        votes.push_back({client, client % 2, static_cast<StepAction>(below(4))});
      }
      begin(1 + below(kKinds), votes);
    } else if (dice < 860) {
      if (!openSteps_.empty()) end();
    } else if (dice < 900) {
      observer_.follow(machine_.open(kVoters + 1 + below(3), below(2), below(2) == 0), 0, false);
    } else if (dice < 950) {
      const ClientId client = 1 + below(kVoters + 3);
      observer_.follow(machine_.close(client, static_cast<Disposition>(below(3))), 0, true);
      for (const auto& [id, window] : observer_.live) ASSERT_NE(window.client, client);
    } else if (dice < 980) {
      observer_.follow(machine_.rewind(1 + below(kKinds)), 0, false);
    } else if (dice < 998) {
      isBacklogged_ = below(3) == 0;
      machine_.setUnsaved(isBacklogged_ ? WindowMachine::kMostUnsaved : 0);
    } else {
      observer_.follow(dice == 998 ? machine_.exit() : machine_.fail(), 0, true);
      hasStopped_ = true;
    }
  }

  void begin(KindId kind, const Votes& votes) {
    const StepId step = openSteps_.emplace_back(++lastStep_);
    observer_.follow(machine_.beginStep(step, kind, votes), step, false);
    // A step is in exactly one window of each client that asked for it, and in no other.
    for (const auto& vote : votes) {
      const auto holdsIt = [&](const auto& entry) {
        return entry.second.client == vote.client && entry.second.openSteps.count(step);
      };
      const auto holders = std::count_if(observer_.live.begin(), observer_.live.end(), holdsIt);
      const bool isWanted = (vote.action == kRecord || vote.action == kLast) && !hasStopped_;
      ASSERT_TRUE(holders == isWanted || (isBacklogged_ && holders == 0));
    }
  }

  void end() {
    std::swap(openSteps_[below(openSteps_.size())], openSteps_.back());
    const StepId step = openSteps_.back();
    openSteps_.pop_back();
    for (auto& [id, window] : observer_.live) window.openSteps.erase(step);
    observer_.follow(machine_.endStep(step), 0, false);
  }

  std::mt19937 random_;
  WindowMachine machine_;
  Observer observer_;
  std::vector<StepId> openSteps_;
  StepId lastStep_ = 0;
  bool isBacklogged_ = false;
  bool hasStopped_ = false;
};

TEST(MachineProperty, RandomEventsKeepItsContract) {
  for (unsigned seed = 0; seed < 500 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomEvents(seed).run();
  }
}

}  // namespace
}  // namespace autoprof
