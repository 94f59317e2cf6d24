#include <gtest/gtest.h>

#include <optional>
#include <random>
#include <thread>

#include "format/lane_reader.h"
#include "log/chunk_log.h"
#include "log/excerpt.h"
#include "log/ranges.h"
#include "log/scope.h"
#include "log/source_lanes.h"
#include "log/threads.h"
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
    LogExcerpt excerpt = excerptBetween(start_, readAllClocks());
    hold_.seal();
    excerpt.lanes = hold_.view().lanes;
    Transcript transcript;
    decode(excerpt, transcript);
    return transcript.text;
  }

  size_t bytes() const {
    size_t words = 0;
    for (const LaneView& lane : hold_.view().lanes) {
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
    --threadState.lane->epoch;
    const Ticks before = now();
    call(1);
    const Ticks after = now();
    hold.seal();
    Ticks last = 0;
    for (const LaneView& lane : hold.view().lanes) {
      for (LaneReader reader(lane); reader.advance();) {
        if (reader.threadId() == threadState.lane->threadId) last = reader.time();
      }
    }
    EXPECT_GE(last, before);
    EXPECT_LE(last, after);
  });
}

struct NumberedRecord {
  static constexpr RecordType kType = RecordType::MemoryEvent;
  Ticks time;
  uint64_t number;
};

std::vector<uint64_t> numbersIn(const LogHold& hold, Ticks start, Ticks end) {
  std::vector<uint64_t> numbers;
  forEach<NumberedRecord>(hold.view().recordLanes, [&](const NumberedRecord& record) {
    if (record.time >= start && record.time <= end) numbers.push_back(record.number);
  });
  return numbers;
}

TEST(RecordLane, WindowKeepsWhatComesBetweenItsCloseAndItsSeal) {
  constexpr uint64_t kCount = 20'000;
  setLogCapacity(size_t{64} << 20U);
  RecordLane lane;
  const Ticks start = now();
  LogHold hold;
  hold.close();
  for (uint64_t i = 0; i < kCount; ++i) lane.append(NumberedRecord{start, i});
  hold.seal();
  for (uint64_t i = 0; i < kCount; ++i) lane.append(NumberedRecord{0, 0});
  EXPECT_EQ(numbersIn(hold, start, start).size(), kCount);
}

TEST(RecordRing, EachWindowKeepsItsNewestRecordsAndTheLogNeverFills) {
  constexpr size_t kKept = 5000;
  setLogCapacity(size_t{4} << 20U);
  RecordRing ring;
  ring.setCapacity(kKept * kRecordWords<NumberedRecord>);
  struct Window {
    LogHold hold;
    Ticks start = now();
    Ticks end = 0;
    uint64_t first = 0;
    uint64_t past = 0;
  };
  std::array<std::optional<Window>, 3> windows;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): every run is the same
  uint64_t count = 0;
  for (int round = 0; round < 300; ++round) {
    std::optional<Window>& window = windows[random() % windows.size()];
    if (!window) {
      window.emplace().first = count;
    } else if (window->end == 0) {
      window->end = now();
      window->past = count;
      window->hold.close();
    } else {
      window->hold.seal();
      const std::vector<uint64_t> numbers = numbersIn(window->hold, window->start, window->end);
      ASSERT_GE(numbers.size(), std::min<uint64_t>(window->past - window->first, kKept));
      for (size_t i = 0; i < numbers.size(); ++i) {
        ASSERT_EQ(numbers[i], window->past - numbers.size() + i);
      }
      window.reset();
    }
    for (size_t left = random() % 8000; left > 0; --left) {
      const Ticks time = now();
      ring.emplace<NumberedRecord>(time, time, count++);
    }
    ASSERT_TRUE(logHasRoom(Priority::Range));
  }
  ring.setCapacity(0);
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
