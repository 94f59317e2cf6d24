#include <gtest/gtest.h>

#include <optional>
#include <random>
#include <thread>

#include "format/lane_reader.h"
#include "log/chunk_log.h"
#include "log/ranges.h"
#include "log/scope.h"
#include "log/threads.h"
#include "model/replay.h"
#include "scripted_trace.h"

namespace autoprof {
namespace {

autoprof_site siteOf(const char* name) {
  return {0, AUTOPROF_SITE_RANGE, name, nullptr, nullptr, 0};
}

/// A window, reduced to its hold on the log.
class Held {
 public:
  std::string close() {
    const ClockAnchor end = readAllClocks();
    hold_.close();
    const LogExcerpt excerpt{hold_.view(), textOfSite, TimeBase(start_, end), {}, false, {}};
    TraceInfo info;
    info.start = excerpt.timeBase.start();
    info.end = excerpt.timeBase.end();
    Transcript transcript;
    const GpuRecords noGpu;
    Timeline timeline(transcript, info, noGpu);
    replay(excerpt, timeline);
    timeline.finish({}, nameOfThread);
    return transcript.text;
  }

  size_t bytes() const {
    size_t words = 0;
    for (const LaneView& lane : hold_.view()) {
      for (const ChunkView& chunk : lane) words += chunk.end - chunk.begin;
    }
    return words * sizeof(Word);
  }

 private:
  LogHold hold_;
  ClockAnchor start_ = readAllClocks();
};

/// Runs on the cycle counter where that is safe, and on the system clock.
class Log : public testing::TestWithParam<bool> {
 protected:
  static void SetUpTestSuite() { startThreadTracking(); }

  void SetUp() override {
    setLogCapacity(size_t{64} << 20U);
    chooseClock();
    if (GetParam() && !cycleCounterIsSafe) GTEST_SKIP() << "this CPU has no safe cycle counter";
    cycleCounterIsSafe = GetParam();
    // Entries that an earlier test stamped with the other clock would seem to come from the future.
    std::array<Lane*, 8> lanes{};
    for (Lane*& lane : lanes) renewChunk(*(lane = takeLane()), Priority::Range);
    for (Lane* lane : lanes) giveBackLane(*lane);
  }

  template <class Body>
  static void onThread(Body body) {
    std::thread(body).join();
  }

  void call(int times) {
    for (int i = 0; i < times; ++i) endRange(beginRange(&inner));
  }

  autoprof_site outer = siteOf("outer");
  autoprof_site inner = siteOf("inner");
};

INSTANTIATE_TEST_SUITE_P(Clocks, Log, testing::Bool(), [](const auto& test) {
  return test.param ? "CycleCounter" : "SystemClock";
});

TEST_P(Log, RandomCallTreeComesBackAsItRan) {
  onThread([] {
    std::vector<autoprof_site> sites{siteOf("a"), siteOf("b"), siteOf("c")};
    std::vector<std::pair<autoprof_token, const char*>> open;
    std::mt19937 random(7);
    std::string expected;
    Held window;
    for (int event = 0; event < 60'000 || !open.empty(); ++event) {
      if (event < 60'000 && (open.empty() || random() % 100 < 52)) {
        autoprof_site& site = sites[random() % sites.size()];
        open.emplace_back(beginRange(&site), site.name);
        expected.append(" ").append(site.name).append("(");
        continue;
      }
      // Now and then as longjmp does: the inner range's end never comes.
      const size_t depth = open.size() - (open.size() > 1 && random() % 50 == 0 ? 2 : 1);
      endRange(open[depth].first);
      for (; open.size() > depth; open.pop_back()) expected.append(" )").append(open.back().second);
    }
    EXPECT_TRUE(" " + window.close() == expected);
  });
}

TEST_P(Log, OverlappingWindowsEachGetTheirOwnInterval) {
  onThread([&] {
    std::optional<Held> first(std::in_place);
    const autoprof_token token = beginRange(&outer);
    Held second;
    call(1);
    EXPECT_EQ(first->close(), "outer( inner( )inner !outer");
    first.reset();
    // Enough to overwrite any chunk that the first window freed too early.
    call(20'000);
    endRange(token);
    const std::string text = second.close();
    EXPECT_EQ(text.size(), std::string_view("inner( )inner ").size() * 20'001 - 1);
    EXPECT_EQ(text.find("outer"), std::string::npos);
  });
}

TEST_P(Log, RangeTakesSixteenBytes) {
  constexpr int kRanges = 200'000;
  Held before;
  before.close();
  const size_t earlierBytes = before.bytes();
  Held window;
  onThread([&] { call(kRanges); });
  window.close();
  EXPECT_NEAR(static_cast<double>(window.bytes() - earlierBytes) / kRanges, 16, 0.01);
}

TEST_P(Log, CapDropsBeginsButNeverEnds) {
  setLogCapacity(size_t{1} << 20U);
  onThread([&] {
    Held window;
    const autoprof_token token = beginRange(&outer);
    call(200'000);
    endRange(token);
    const std::string text = window.close();
    EXPECT_EQ(text.substr(text.size() - 13), ")inner )outer");
    EXPECT_LE(window.bytes(), size_t{1} << 20U);
  });
}

TEST_P(Log, ShortLivedThreadsShareChunks) {
  setLogCapacity(size_t{1} << 20U);
  Held window;
  for (int thread = 0; thread < 300; ++thread) onThread([&] { call(1); });
  EXPECT_EQ(window.close().size(), std::string_view("inner( )inner ").size() * 300 - 1);
}

TEST_P(Log, GapTooLongForAnOffsetKeepsItsTime) {
  onThread([&] {
    LogHold hold;
    call(1);
    threadState.lane->base -= kLargestOffset;
    const Ticks before = now();
    call(1);
    const Ticks after = now();
    hold.close();
    Ticks last = 0;
    for (const LaneView& lane : hold.view()) {
      for (LaneReader reader(lane); reader.advance();) {
        if (reader.threadId() == threadState.lane->threadId) last = reader.time();
      }
    }
    EXPECT_GE(last, before);
    EXPECT_LE(last, after);
  });
}

TEST(Describer, ShapesComeBackAsGivenAndOverflowIsTold) {
  Describer describer;
  autoprof_describer* hooks = describer.start(true);
  const std::vector<int64_t> dims{32, 784};
  hooks->parameter(hooks, "x", "Matrix");
  hooks->dims(hooks, dims.data(), dims.size());
  hooks->parameter(hooks, "options", "Options");
  hooks->parameter(hooks, "seed", "uint64_t");
  hooks->value(hooks, -1, 1);
  EXPECT_FALSE(describer.wasCut());

  const std::vector<int64_t> tooMany(1000);
  hooks->parameter(hooks, "huge", "Tensor");
  hooks->dims(hooks, tooMany.data(), tooMany.size());
  EXPECT_TRUE(describer.wasCut());
  const Shapes shapes = ShapePacker::unpack(describer.result().shapes, textOfSite);
  EXPECT_EQ(shapesText(shapes), "x=[32, 784], seed=18446744073709551615");
  EXPECT_EQ(shapes.at(1).type, "Options");
}

TEST(Describer, NewModuleAtAnOldAddressGetsItsOwnNames) {
  Describer describer;
  char name[] = "a";
  for (const char letter : {'a', 'b'}) {
    name[0] = letter;
    autoprof_describer* hooks = describer.start(true);
    hooks->parameter(hooks, name, "int");
    EXPECT_EQ(ShapePacker::unpack(describer.result().shapes, textOfSite).at(0).name, name);
    Describer::forgetAddresses();
  }
}

}  // namespace
}  // namespace autoprof
