#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "options/bad_value.h"
#include "options/resolve.h"
#include "support/format.h"

namespace autoprof {
namespace {

using Texts = std::vector<std::pair<const char*, const char*>>;

OptionLayer layerOf(const Texts& texts) {
  OptionLayer layer;
  for (const auto& [name, value] : texts) layer.set(requireOption(name), value);
  return layer;
}

Options resolve(const Texts& texts, const Texts& higher = {}) {
  const OptionLayer first = layerOf(texts);
  const OptionLayer second = layerOf(higher);
  return resolveOptions({&first, &second});
}

std::string errorOf(const Texts& texts) {
  try {
    resolve(texts);
  } catch (const BadValue& fault) {
    return fault.what();
  }
  return "accepted";
}

/// One letter a step: None, Warm-up, Record, or record and Save.
template <class Schedule>
std::string actions(const Schedule& schedule, size_t steps) {
  std::string letters;
  for (size_t step = 0; step < steps; ++step) {
    letters += "NWRS"[static_cast<int>(schedule.actionAt(static_cast<int64_t>(step)))];
  }
  return letters;
}

std::string actionsOfSteps(const char* text) {
  return actions(resolve({{"steps", text}}).steps.at(0), 8);
}

TEST(Schedule, AgreesWithPyTorchOnEveryRowOfTheTable) {
  std::ifstream table(SOURCE_DIR "/../shared/schedule-table.tsv");
  if (!table) GTEST_SKIP() << "the table of PyTorch's answers is not beside this checkout";
  std::string line;
  std::getline(table, line);
  int rows = 0;
  for (; std::getline(table, line); ++rows) {
    std::istringstream cells(line);
    std::string text;
    std::string cell;
    for (const char* key :
         {"wait", "warmup", "active", "repeat", "skip_first", "skip_first_wait"}) {
      cells >> cell;
      text += format("{}={},", key, cell);
    }
    cells >> cell;
    if (cell == "REJECTED") {
      EXPECT_THROW(parseCycle(text), BadValue) << text;
    } else {
      EXPECT_EQ(actions(parseCycle(text), cell.size()), cell) << text;
    }
  }
  EXPECT_GT(rows, 40);
}

TEST(Schedule, SkipsFirstAndRepeats) {
  const Cycle cycle = parseCycle("wait=1,warmup=1,active=2,repeat=2,skip_first=3");
  EXPECT_EQ(actions(cycle, 13), "NNNNWRSNWRSNN");
  EXPECT_EQ(cycle.firstRecordedIndex(), 5);
}

TEST(Steps, EveryFormGivesItsWindow) {
  EXPECT_EQ(actionsOfSteps("3:6"), "NNWRRSNN");
  EXPECT_EQ(actionsOfSteps("3-5"), "NNWRRSNN");
  EXPECT_EQ(actionsOfSteps("3"), "NNWSNNNN");
  EXPECT_EQ(actionsOfSteps("5:"), "NNNNWRRR");
  EXPECT_EQ(actionsOfSteps(":2"), "RSNNNNNN");
  EXPECT_EQ(actionsOfSteps("0:2"), "RSNNNNNN");
  EXPECT_EQ(actionsOfSteps("default"), "NWRRSNNN");
  EXPECT_EQ(actionsOfSteps("decode=all"), "RRRRRRRR");
}

TEST(Options, ReadTheSameHoweverTheyAreTyped) {
  for (const char* typed : {" 3 : 6 ", "3:6,", "\"3:6\"", "'3:6'", "3:6\r", "+3:06", "= 3 - 5"}) {
    EXPECT_EQ(actionsOfSteps(typed), "NNWRRSNN") << typed;
  }
  for (const char* typed : {"1", "true", "ON", " Yes "}) {
    EXPECT_TRUE(resolve({{"shapes", typed}}).shapes) << typed;
  }
  const Options options = resolve({{"Row-Limit", " -1"},
                                   {"steps", " Decode = DEFAULT "},
                                   {"sort_by", "SELF_CUDA_TIME"},
                                   {"activities", "CPU , Gpu"},
                                   {"outputs", ""}});
  EXPECT_EQ(options.table.rowLimit, -1);
  EXPECT_EQ(options.steps.at(0).kind, "Decode");
  EXPECT_EQ(options.table.sortBy, Metric::GpuSelf);
  EXPECT_TRUE(options.activities.gpuAskedByName);
  EXPECT_FALSE(options.activities.nvtx);
  EXPECT_TRUE(options.writeTrace);
  EXPECT_EQ(parseCycle("active=1,skip_first_wait=True").skipFirstWait, 1);
  EXPECT_TRUE(resolve({{"group_by_shape", "1"}}).shapes);
}

TEST(Options, CommasInsideValuesAreKept) {
  const Options options =
      resolve({{"captures", "run<int, 3>, *eval"}, {"metadata", "dims=4,8, a=b=c"}});
  EXPECT_EQ(options.captures, (std::vector<std::string>{"run<int, 3>", "*eval"}));
  EXPECT_EQ(options.metadata, (OptionTexts{{"dims", "4,8"}, {"a", "b=c"}}));
}

TEST(Options, HigherLayerWins) {
  const Options options =
      resolve({{"schedule", "active=1"}, {"worker", "a"}, {"metadata", "x=1,y=1"}},
              {{"steps", "5"}, {"worker", "b"}, {"metadata", "y=2"}});
  EXPECT_FALSE(options.schedule);
  EXPECT_EQ(options.name, "b");
  EXPECT_EQ(options.metadata, (OptionTexts{{"x", "1"}, {"y", "2"}}));
}

TEST(Options, ErrorsNameTheValueTheFaultAndAValidForm) {
  const std::vector<std::pair<Texts, const char*>> cases{
      {{{"steps", "5:5"}},
       R"(steps="5:5": step range "5:5" is empty: the end is exclusive and must exceed the start, as in "5:6")"},
      {{{"steps", "9-5"}}, R"(must not be below the start, as in "5-9")"},
      {{{"steps", "-3"}}, R"("-3" in "-3" is not a step number; write "5:8")"},
      {{{"steps", "1:99999999999999999999"}}, "is not a step number"},
      {{{"steps", "0:3"}, {"first_step", "1"}},
       R"(there is no step 0, as first_step is 1; start there or later, as in "1:4")"},
      {{{"steps", "5"}, {"schedule", "active=1"}}, "both choose the steps to record; keep one"},
      {{{"schedule", "wait=1"}}, "active is missing"},
      {{{"schedule", "active=1,active=2"}}, R"("active" is given twice)"},
      {{{"schedule", "activ=1"}}, R"("activ" is not wait, warmup, active)"},
      {{{"only_ranks", "7-4"}}, R"("7-4" is not a rank or a rising range of ranks; write "0,4-7")"},
      {{{"activities", "cpu,tpu"}}, R"("tpu" is not cpu, gpu)"},
      {{{"outputs", ","}}, "the list is empty"},
      {{{"buffer_mb", "0"}}, R"(buffer_mb="0": it must be a whole number from 1 to)"},
      {{{"steps", ","}}, "the list is empty"},
      {{{"on_trace_ready", "upload &"}}, "the trace's path goes at the command's end"},
      {{{"colour_scheme", "1"}}, "is not an option; docs/reference/options.md lists them"},
      {{{"quiet", "maybe"}}, "write 1, true, on or yes"},
      {{{"folded_metric", "count"}}, "write self_cpu_time_total"},
      {{{"metadata", "lr"}}, R"("lr" is not key=value)"},
      {{{"record_shapes", "1"}}, R"(did you mean "shapes"?)"},
      {{{"output_dir", "out"}}, R"(did you mean "dir"?)"},
      {{{"profile_memory", "1"}}, R"(write activities="auto,mem")"},
      {{{"row_limt", "5"}}, R"("row_limt" is not an option; did you mean "row_limit"?)"},
  };
  for (const auto& [texts, expected] : cases) {
    EXPECT_NE(errorOf(texts).find(expected), std::string::npos) << errorOf(texts);
  }
}

TEST(Options, ReferencePageComesFromTheTable) {
  constexpr std::string_view kHead = "| Option | Default | Scope | Meaning |\n|---|---|---|---|\n";
  std::string table(kHead);
  for (const OptionSpec& option : optionTable()) {
    table += format("| `{}` | {} | {} | {} |\n", option.name,
                    option.defaultText.empty() ? "" : format("`{}`", option.defaultText),
                    option.scope == OptionSpec::Scope::Window ? "window" : "process", option.help);
  }
  const char* path = SOURCE_DIR "/docs/reference/options.md";
  std::ostringstream content;
  content << std::ifstream(path).rdbuf();
  const std::string page = content.str();
  const std::string expected = page.substr(0, page.find(kHead)) + table;
  if (std::getenv("UPDATE_DOCS")) std::ofstream(path) << expected;
  EXPECT_TRUE(page == expected)
      << "docs/reference/options.md is stale; run this test with UPDATE_DOCS=1";
}

}  // namespace
}  // namespace autoprof
