#include <algorithm>
#include <map>
#include <queue>
#include <set>
#include <tuple>

#include "model/operator_name.h"
#include "options/resolve.h"
#include "read/nsys_tables.h"
#include "read/read.h"
#include "support/format.h"
#include "support/text.h"

namespace autoprof {
namespace {

constexpr std::string_view kOwnNvtxDomain = "autoprof";

enum class NvtxKind : uint8_t { PushPop, StartEnd, Mark, Domain, ThreadName, Category, Other };

/// Ranges and marks have a second number for those that were imported from a text file.
NvtxKind kindOfEventType(std::optional<int64_t> type) {
  constexpr std::pair<int64_t, NvtxKind> kKinds[] = {
      {59, NvtxKind::PushPop},  {70, NvtxKind::PushPop},    {60, NvtxKind::StartEnd},
      {71, NvtxKind::StartEnd}, {34, NvtxKind::Mark},       {65, NvtxKind::Mark},
      {75, NvtxKind::Domain},   {39, NvtxKind::ThreadName}, {33, NvtxKind::Category}};
  for (const auto& [number, kind] : kKinds) {
    if (type.value_or(kKinds[0].first) == number) return kind;
  }
  return NvtxKind::Other;
}

/// Takes "(x=[32, 784], k=5)" off the name of one of our ranges.
Shapes takeOwnShapes(std::string_view& name) {
  const size_t open = name.rfind('(');
  if (!endsWith(name, ")") || open == std::string::npos || open == 0 ||
      name.find('=', open) == std::string::npos) {
    return {};
  }
  Shapes shapes;
  for (const std::string_view item : splitList(name.substr(open + 1, name.size() - open - 2))) {
    const size_t equals = item.find('=');
    std::string_view value = item.substr(equals + 1);
    if (equals != std::string::npos || shapes.empty()) {
      Parameter& parameter = shapes.emplace_back();
      parameter.name = item.substr(0, equals == std::string::npos ? 0 : equals);
      parameter.hasDims = startsWith(value, "[");
      value.remove_prefix(parameter.hasDims ? 1 : 0);
    }
    Parameter& parameter = shapes.back();
    if (!parameter.hasDims) {
      parameter.value.append(parameter.value.empty() ? "" : ", ").append(value);
    } else if (const auto dim = parseInteger(value.substr(0, value.find(']')))) {
      parameter.dims.push_back(*dim);
    }
  }
  name = name.substr(0, open);
  return shapes;
}

std::string stepGlobOfEnvironment() {
  std::vector<std::string> warnings;
  const OptionTexts texts = readEnvironment(warnings).texts;
  const auto glob = texts.find("nvtx_step");
  return glob != texts.end() ? glob->second : "";
}

void sortByStart(std::vector<StoredRange*>& ranges) {
  std::sort(ranges.begin(), ranges.end(), [](const auto* a, const auto* b) {
    return std::tie(a->start, b->end, a->order) < std::tie(b->start, a->end, b->order);
  });
}

class NvtxReader {
 public:
  NvtxReader(NsysTables& tables, const std::vector<std::string>& wantedArguments)
      : tables_(tables), trace_(tables.trace()), wantedArguments_(wantedArguments) {}

  void read() {
    // Rows have no order, so the names come first.
    scan([&](const Database::Row& row) { readName(row); });
    scan([&](const Database::Row& row) { readEvent(row); });
    Nanos last = tables_.latest();
    for (const StoredRange* range : unended_) last = std::max(last, range->start);
    for (StoredRange* range : unended_) range->end = last;
    trace_.losses.add("ranges_cut", unended_.size());
    makeStepsOfMatches();
    placeLooseRanges();
  }

 private:
  enum Column : uint8_t {
    Tid,
    Start,
    End,
    Type,
    Text,
    TextId,
    DomainId,
    CategoryId,
    Int64,
    Uint64,
    Int32,
    Uint32,
    Double,
    Float
  };

  void scan(const Database::Visitor& visit) {
    tables_.scan(
        "NVTX_EVENTS",
        {"globalTid", "start", "end", "eventType", "text", "textId", "domainId", "category",
         "int64Value", "uint64Value", "int32Value", "uint32Value", "doubleValue", "floatValue"},
        visit);
  }

  std::string_view textOf(const Database::Row& row) {
    const std::string_view text = row.text(Text);
    return text.empty() ? tables_.string(row.integer(TextId)) : text;
  }

  uint32_t threadOf(const Database::Row& row) {
    return tables_.threadOf(row.integer(Tid).value_or(0));
  }

  void readName(const Database::Row& row) {
    const NvtxKind kind = kindOfEventType(row.integer(Type));
    if (kind == NvtxKind::Domain) domains_[row.count(DomainId)] = textOf(row);
    if (kind == NvtxKind::Category)
      categories_[{row.count(DomainId), row.count(CategoryId)}] = textOf(row);
    if (kind == NvtxKind::ThreadName) {
      const uint32_t thread = threadOf(row);
      trace_.threads[thread].name = textOf(row);
    }
  }

  void readEvent(const Database::Row& row) {
    const NvtxKind kind = kindOfEventType(row.integer(Type));
    if (kind > NvtxKind::Mark) return;
    const std::string_view domain = domains_[row.count(DomainId)];
    // Our range around a window only tells nsys what to capture.
    if (kind == NvtxKind::StartEnd && domain == kOwnNvtxDomain && !row.integer(Int64) &&
        textOf(row) == "window") {
      return;
    }
    const std::optional<Nanos> start = row.integer(Start);
    if (!start || !NsysTables::isSound(*start)) {
      trace_.losses.add("events_without_time");
    } else if (kind == NvtxKind::Mark) {
      const std::optional<double> value =
          domain == kOwnNvtxDomain ? row.real(Double) : std::nullopt;
      StoredInstant& instant = trace_.addInstant(
          value ? StoredInstant::Kind::Counter : StoredInstant::Kind::Mark, threadOf(row), *start);
      instant.type = trace_.types.intern(textOf(row), Category::Annotation, domain).index;
      instant.value = value.value_or(0);
    } else if (!row.integer(End)) {
      StoredRange& range = addRange(row, kind, domain);
      range.start = *start;
      range.flags |= StoredRange::kCut;
      unended_.push_back(&range);
    } else if (const auto times = tables_.timesOf(row)) {
      StoredRange& range = addRange(row, kind, domain);
      std::tie(range.start, range.end) = *times;
    }
  }

  StoredRange& addRange(const Database::Row& row, NvtxKind kind, std::string_view domain) {
    StoredRange& range = trace_.addRange(threadOf(row));
    if (kind == NvtxKind::StartEnd) loose_.push_back(&range);
    RangeType type{textOf(row), Category::Annotation, {}, 0, domain};
    if (domain == kOwnNvtxDomain) {
      describeOwnRange(row, range, type);
    } else {
      describeForeignRange(row, range, type);
    }
    range.type = trace_.types.intern(type).index;
    return range;
  }

  void describeOwnRange(const Database::Row& row, StoredRange& range, RangeType& type) {
    const std::optional<int64_t> step = row.integer(Int64);
    type.domain = {};
    type.category = step ? Category::Step : Category::Range;
    range.number = step.value_or(0);
    if (step) return;
    if (const std::optional<OperatorName> parts = OperatorName::parse(type.name)) {
      type.name = parts->name;
      range.shapes = trace_.shapes.add(parts->shapes());
    } else if (!row.integer(TextId)) {
      // A name with shapes is never registered.
      range.shapes = trace_.shapes.add(takeOwnShapes(type.name));
    }
  }

  void describeForeignRange(const Database::Row& row, StoredRange& range, RangeType& type) {
    if (const std::optional<OperatorName> parts = OperatorName::parse(type.name)) {
      type.name = parts->name;
      type.category = Category::Range;
      range.number = parts->number();
      range.shapes = trace_.shapes.add(parts->shapes());
      if (!wantedArguments_.empty()) {
        for (auto& [name, value] : parts->attributes().arguments) addArgument(range, name, value);
      }
    }
    if (!wantedArguments_.empty()) addPayloadAndCategory(row, range);
    const size_t sign = kOwnStepName.size();
    const auto step = startsWith(type.name, kOwnStepName) && type.name.rfind('#') == sign
                          ? parseInteger(type.name.substr(sign + 1))
                          : std::nullopt;
    if (step) {
      type = {kOwnStepName, Category::Step, {}, 0, {}};
      range.number = *step;
    } else if (!stepGlob_.empty() && matchesGlob(stepGlob_, type.name)) {
      matches_.push_back(&range);
    }
  }

  void addArgument(const StoredRange& range, const std::string& name, const ArgumentValue& value) {
    const auto isIt = [&](const std::string& key) { return key == name || key == kAllArguments; };
    if (std::any_of(wantedArguments_.begin(), wantedArguments_.end(), isIt))
      trace_.attributes[range.order].arguments[name] = value;
  }

  void addPayloadAndCategory(const Database::Row& row, const StoredRange& range) {
    for (const Column column : {Int64, Uint64, Int32, Uint32}) {
      if (const auto payload = row.integer(column)) addArgument(range, "payload", *payload);
    }
    for (const Column column : {Double, Float}) {
      if (const auto payload = row.real(column)) addArgument(range, "payload", *payload);
    }
    const uint32_t category = row.count(CategoryId);
    const auto named = categories_.find({row.count(DomainId), category});
    if (named != categories_.end()) {
      addArgument(range, "category", named->second);
    } else if (category != 0) {
      addArgument(range, "category", int64_t{category});
    }
  }

  /// As when recording: a match inside a step is no step, and a name may end in the step's number.
  void makeStepsOfMatches() {
    sortByStart(matches_);
    std::map<uint32_t, Nanos> ends;  // by thread
    std::set<int64_t> numbers;
    std::vector<StoredRange*> steps;
    for (StoredRange* range : matches_) {
      const auto [end, isFirst] = ends.try_emplace(range->thread + 0U, range->end);
      if (!isFirst && range->start < end->second) continue;
      end->second = range->end;
      const std::string_view name = trim(trace_.types[range->type].name);
      range->number =
          parseInteger(name.substr(name.find_last_not_of("0123456789") + 1)).value_or(0);
      numbers.insert(range->number);
      steps.push_back(range);
    }
    for (size_t index = 0; index < steps.size(); ++index) {
      if (numbers.size() < steps.size()) steps[index]->number = static_cast<int64_t>(index);
      steps[index]->type = trace_.types.intern(kOwnStepName, Category::Step).index;
    }
    if (!stepGlob_.empty() && steps.empty()) {
      trace_.losses.notes.push_back(
          format("no NVTX range matches AUTOPROF_NVTX_STEP, which is {}", quote(stepGlob_)));
    }
  }

  /// Start/end ranges need not nest, so they get rows of their own, as when recording. A step stays
  /// on its thread, unless an earlier one of its kind is still open there.
  void placeLooseRanges() {
    sortByStart(loose_);
    std::map<std::pair<uint32_t, uint32_t>, Nanos> stepEnds;  // by thread and type
    using FreeRow = std::pair<Nanos, uint32_t>;               // from when, and which
    std::priority_queue<FreeRow, std::vector<FreeRow>, std::greater<>> rows;
    for (StoredRange* range : loose_) {
      if (trace_.types[range->type].category == Category::Step) {
        Nanos& end =
            stepEnds.try_emplace({range->thread + 0U, range->type}, INT64_MIN).first->second;
        if (end <= range->start) {
          end = range->end;
          continue;
        }
      }
      if (rows.empty() || rows.top().first > range->start) {
        range->thread = tables_.addSpareThread(format("NVTX start/end {}", rows.size() + 1));
      } else {
        range->thread = rows.top().second;
        rows.pop();
      }
      rows.emplace(range->end, range->thread + 0U);
    }
  }

  NsysTables& tables_;
  StoredTrace& trace_;
  const std::vector<std::string>& wantedArguments_;
  const std::string stepGlob_ = stepGlobOfEnvironment();
  std::map<uint32_t, std::string> domains_;
  std::map<std::pair<uint32_t, uint32_t>, std::string> categories_;  ///< by domain and number
  std::vector<StoredRange*> unended_;
  std::vector<StoredRange*> loose_;
  std::vector<StoredRange*> matches_;  ///< of the glob for steps
};

}  // namespace

void readNsysNvtx(NsysTables& tables, const std::vector<std::string>& wantedArguments) {
  NvtxReader(tables, wantedArguments).read();
}

}  // namespace autoprof
