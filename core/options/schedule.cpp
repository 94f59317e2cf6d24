#include "options/schedule.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "options/bad_value.h"
#include "options/values.h"
#include "support/format.h"
#include "support/text.h"

namespace autoprof {
namespace {

// Far more steps than any run takes, and small enough that sums of a few cannot overflow.
constexpr int64_t kLargestStep = 1'000'000'000'000'000;

constexpr std::string_view kCycleExample = "\"wait=1,warmup=1,active=3\"";

int64_t parseStepNumber(std::string_view number, std::string_view item) {
  const auto value = parseInteger(number);
  if (!value || *value < 0 || *value > kLargestStep) {
    throw BadValue(
        format(R"({} in {} is not a step number; write "5:8" (8 excluded), "5-7", "5", "5:", )"
               R"("train=5:8", "all" or "default")",
               quote(trim(number)), quote(item)));
  }
  return *value;
}

void parseNumbers(std::string_view numbers, StepSpan& span) {
  const size_t colon = numbers.find(':');
  const size_t split = colon != std::string_view::npos ? colon : numbers.find('-', 1);
  const std::string_view from = trim(numbers.substr(0, split));
  if (split == std::string_view::npos) {
    span.first = parseStepNumber(from, span.text);
    span.end = span.first + 1;
    return;
  }
  const std::string_view to = trim(numbers.substr(split + 1));
  const bool endIncluded = split != colon;
  span.first = from.empty() ? StepSpan::kFromStart : parseStepNumber(from, span.text);
  if (!to.empty()) span.end = parseStepNumber(to, span.text) + (endIncluded ? 1 : 0);

  const int64_t first = std::max<int64_t>(span.first, 0);
  if (span.end > first) return;
  const int64_t last = span.end - (endIncluded ? 1 : 0);
  if (endIncluded) {
    throw BadValue(
        format(R"(step range {} is empty: the end must not be below the start, as in "{}-{}")",
               quote(span.text), last, first));
  }
  throw BadValue(format(
      R"(step range {} is empty: the end is exclusive and must exceed the start, as in "{}:{}")",
      quote(span.text), last, std::max(first, last + 1)));
}

StepSpan parseSpan(std::string_view item) {
  StepSpan span;
  span.text = item;
  if (const size_t equals = item.rfind('='); equals != std::string_view::npos) {
    span.kind = trim(item.substr(0, equals));
    item = trim(item.substr(equals + 1));
  }
  const std::string keyword = lowerCase(item);
  if (keyword == "default") {
    span.form = StepSpan::Form::Default;
    span.first = 2;
    span.end = 5;
  } else if (keyword == "all") {
    span.form = span.kind.empty() ? StepSpan::Form::All : StepSpan::Form::Numbers;
    span.first = StepSpan::kFromStart;
  } else {
    parseNumbers(item, span);
  }
  return span;
}

struct CycleField {
  std::string_view key;
  int64_t Cycle::* member;
  int64_t least;
};

constexpr CycleField kCycleFields[] = {
    {"wait", &Cycle::wait, 0},
    {"warmup", &Cycle::warmup, 0},
    {"active", &Cycle::active, 1},
    {"repeat", &Cycle::repeat, 0},
    {"skip_first", &Cycle::skipFirst, 0},
    {"skip_first_wait", &Cycle::skipFirstWait, -kLargestStep},
};

void setCycleField(Cycle& cycle, std::string_view key, std::string_view text) {
  const auto* field = std::find_if(std::begin(kCycleFields), std::end(kCycleFields),
                                   [&](const CycleField& known) { return known.key == key; });
  if (field == std::end(kCycleFields)) {
    throw BadValue(format(
        "{} is not wait, warmup, active, repeat, skip_first, skip_first_wait or kind; write {}",
        quote(key), kCycleExample));
  }
  auto value = parseInteger(text);
  if (!value && key == "skip_first_wait") value = parseFlag(text);
  if (!value || *value > kLargestStep) {
    throw BadValue(
        format("{} must be a number of steps, not {}; write {}", key, quote(text), kCycleExample));
  }
  if (*value < field->least) {
    throw BadValue(format("{}={} is too small: {} must be at least {}, as in {}", key, *value, key,
                          field->least, kCycleExample));
  }
  cycle.*field->member = *value;
}

}  // namespace

StepAction StepSpan::actionAt(int64_t step) const {
  if (step >= end || step < first - 1) return StepAction::None;
  if (step < first) return StepAction::Warmup;
  return step == end - 1 ? StepAction::RecordAndSave : StepAction::Record;
}

int64_t StepSpan::nextActiveStep(int64_t step) const {
  return step >= end ? kNoStep : std::max(step, first - 1);
}

StepAction Cycle::actionAt(int64_t index) const {
  if (index < skipFirst) return StepAction::None;
  const int64_t position = index - skipFirst + (skipFirstWait != 0 ? wait : 0);
  const int64_t length = wait + warmup + active;
  if (repeat > 0 && position / length >= repeat) return StepAction::None;
  const int64_t phase = position % length;
  if (phase < wait) return StepAction::None;
  if (phase < wait + warmup) return StepAction::Warmup;
  return phase == length - 1 ? StepAction::RecordAndSave : StepAction::Record;
}

int64_t Cycle::nextActiveIndex(int64_t index) const {
  index = std::max(index, skipFirst);
  const int64_t position = index - skipFirst + (skipFirstWait != 0 ? wait : 0);
  const int64_t length = wait + warmup + active;
  if (repeat > 0 && position / length >= repeat) return kNoStep;
  return index + std::max<int64_t>(wait - position % length, 0);
}

int64_t Cycle::firstRecordedIndex() const {
  return skipFirst + (skipFirstWait != 0 ? 0 : wait) + warmup;
}

std::vector<StepSpan> parseSteps(std::string_view text) {
  std::vector<StepSpan> spans;
  if (lowerCase(text) == "off" || lowerCase(text) == "none") return spans;
  for (const std::string_view item : splitList(text)) spans.push_back(parseSpan(item));
  if (spans.empty()) throw BadValue(R"(the list is empty; write "5:8", "all" or "off")");
  return spans;
}

Cycle parseCycle(std::string_view text) {
  Cycle cycle;
  std::set<std::string> seen;
  for (const std::string_view item : splitList(text)) {
    const size_t equals = item.find('=');
    if (equals == std::string_view::npos) {
      throw BadValue(format("{} is not key=value; write {}", quote(item), kCycleExample));
    }
    std::string key = lowerCase(trim(item.substr(0, equals)));
    std::replace(key.begin(), key.end(), '-', '_');
    const std::string_view value = trim(item.substr(equals + 1));
    if (!seen.insert(key).second) {
      throw BadValue(format("{} is given twice; write {}", quote(key), kCycleExample));
    }
    if (key == "kind") {
      cycle.kind = value;
    } else {
      setCycleField(cycle, key, value);
    }
  }
  if (cycle.active == 0) throw BadValue(format("active is missing; write {}", kCycleExample));
  return cycle;
}

}  // namespace autoprof
