#include "report/event_lines.h"

#include <algorithm>
#include <stdexcept>
#include <variant>

#include "read/find.h"
#include "read/read.h"
#include "report/json_writer.h"
#include "write/gpu_rows.h"

namespace autoprof {
namespace {

class EventLines : public EventSink {
 public:
  EventLines(const ReportSettings& settings, const ByteWriter& write)
      : settings_(settings), write_(write) {}

  bool hasHadChosenRank() const { return hasHadChosenRank_; }

  std::vector<std::string> wantedArguments() const override { return {std::string(kAllArguments)}; }

  void beginTrace(const TraceInfo& info) override {
    info_ = info;
    open_.clear();
    steps_.clear();
    const auto hasRank = [&](const auto& span) {
      return info.rank >= span.first && info.rank <= span.second;
    };
    const auto& ranks = settings_.ranks;
    isChosen_ = ranks.empty() || std::any_of(ranks.begin(), ranks.end(), hasRank);
    hasHadChosenRank_ |= isChosen_;
  }

  void beginSlice(const SliceStack& stack) override {
    if (!isChosen_) return;
    const Slice& slice = stack.back();
    openOn(*slice.thread).push_back({nextId_++, slice.step});
    if (slice.type->category != Category::Step || slice.step == Slice::kNoStep) return;
    const bool isOwn = slice.type->name == kOwnStepName && !info_.stepKind.empty();
    if (slice.step >= steps_.size()) steps_.resize(slice.step + 1);
    steps_[slice.step] = {isOwn ? info_.stepKind : std::string(slice.type->name), slice.number};
  }

  void endSlice(const SliceStack& stack, const SliceEnd& end) override {
    if (!isChosen_) return;
    const Slice& slice = stack.back();
    std::vector<Open>& open = openOn(*slice.thread);
    const Open own = open.back();
    open.pop_back();
    const Nanos duration = end.time - slice.start;
    if (!open.empty()) open.back().inner += duration;

    const bool isStep = slice.type->category == Category::Step;
    const Event event{own.id,           innermostOn(slice.thread),
                      slice.type->name, isStep ? "step" : categoryName(*slice.type),
                      slice.step,       slice.start};
    writeLine(event, [&](CompactJsonWriter& json) {
      json.member("tid", slice.thread->id);
      json.microseconds("dur_us", duration);
      json.microseconds("self_us", duration - own.inner);
      if (slice.shapes) json.member("shapes", shapesText(*slice.shapes));
      if (slice.continued) json.member("continued", true);
      if (end.cause == SliceEnd::Cause::Cut) json.member("cut", true);
      writeAttributes(json, end.attributes);
    });
  }

  void gpuWork(const SliceStack& launchStack, const GpuWork& work) override {
    if (!isChosen_) return;
    const Open* launch = innermostOn(launchStack.empty() ? nullptr : launchStack.back().thread);
    writeLine(eventIn(launch, work.name, workCategory(work.type), work.start),
              [&](CompactJsonWriter& json) {
                json.microseconds("dur_us", work.end - work.start);
                json.member("device", work.device);
                if (work.stream != GpuWork::kNoStream) json.member("stream", work.stream);
                if (work.bytes > 0) json.member("bytes", work.bytes);
              });
  }

  void mark(const Thread& thread, const Mark& mark) override {
    if (!isChosen_) return;
    writeLine(eventIn(innermostOn(&thread), mark.type.name, "mark", mark.time),
              [&](CompactJsonWriter& json) { json.member("tid", thread.id); });
  }

  void counter(std::string_view name, double value, Nanos time) override {
    if (!isChosen_) return;
    writeLine(eventIn(nullptr, name, "counter", time),
              [&](CompactJsonWriter& json) { json.member("value", value); });
  }

  void memory(const Thread& thread, const SliceStack& /*stack*/,
              const MemoryEvent& event) override {
    if (!isChosen_) return;
    const std::string space = spaceName(event.block.space);
    const std::string category =
        std::string(event.block.kind == MemoryBlock::Kind::Segment ? "segment_" : "") +
        (event.isFree ? "free" : "alloc");
    writeLine(eventIn(innermostOn(&thread), space, category, event.time),
              [&](CompactJsonWriter& json) {
                json.member("tid", thread.id);
                json.member("bytes", event.block.size);
              });
  }

  void endTrace(const std::vector<const Thread*>& /*threads*/, const Losses& /*losses*/) override {
    write_(text_);
    text_.clear();
  }

 private:
  struct Open {
    uint64_t id;
    uint32_t step;
    Nanos inner = 0;
  };
  struct Step {
    std::string kind;
    int64_t number = 0;
  };
  struct Event {
    uint64_t id;
    const Open* parent;
    std::string_view name;
    std::string_view category;
    uint32_t step;
    Nanos start;
  };

  std::vector<Open>& openOn(const Thread& thread) {
    if (thread.index >= open_.size()) open_.resize(thread.index + 1);
    return open_[thread.index];
  }

  const Open* innermostOn(const Thread* thread) {
    return thread && !openOn(*thread).empty() ? &openOn(*thread).back() : nullptr;
  }

  Event eventIn(const Open* parent, std::string_view name, std::string_view category, Nanos start) {
    return {nextId_++, parent, name, category, parent ? parent->step : Slice::kNoStep, start};
  }

  static void writeAttributes(CompactJsonWriter& json, const Attributes* attributes) {
    if (!attributes) return;
    if (!attributes->metrics.empty()) json.map("metrics", attributes->metrics);
    if (attributes->arguments.empty()) return;
    json.object("arguments", [&] {
      for (const auto& argument : attributes->arguments) {
        std::visit([&](const auto& value) { json.member(argument.first, value); }, argument.second);
      }
    });
  }

  template <class WriteOwnMembers>
  void writeLine(const Event& event, WriteOwnMembers writeOwnMembers) {
    CompactJsonWriter json([this](std::string_view text) { text_ += text; });
    json.member("id", event.id);
    if (event.parent) json.member("parent", event.parent->id);
    json.member("rank", info_.rank);
    json.member("pid", info_.processId);
    json.member("name", event.name);
    json.member("category", event.category);
    if (event.step < steps_.size()) {
      json.member("step_kind", steps_[event.step].kind);
      json.member("step", steps_[event.step].number);
    }
    json.member("start_ns", event.start);
    writeOwnMembers(json);
    json.finish();
    text_ += '\n';
    constexpr size_t kPieceSize = size_t{256} * 1024;
    if (text_.size() < kPieceSize) return;
    write_(text_);
    text_.clear();
  }

  const ReportSettings& settings_;
  const ByteWriter& write_;
  std::string text_;
  uint64_t nextId_ = 0;
  bool hasHadChosenRank_ = false;

  TraceInfo info_;
  bool isChosen_ = false;
  std::vector<std::vector<Open>> open_;  ///< by thread
  std::vector<Step> steps_;
};

}  // namespace

void writeEventLines(const std::vector<std::string>& paths, const ReportSettings& settings,
                     const ByteWriter& write) {
  EventLines lines(settings, write);
  for (const std::string& file : findTraces(paths)) readTrace(file, lines);
  if (!lines.hasHadChosenRank()) {
    throw std::runtime_error("--rank names no rank of these traces; leave it out to get all");
  }
}

}  // namespace autoprof
