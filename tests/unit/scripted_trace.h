#pragma once

#include <optional>
#include <stdexcept>
#include <string>

#include "model/profile.h"
#include "model/timeline.h"

namespace autoprof {

/// Spells the stream as text, as in `a( b( )b )a`. A split ends with `/`, and a cut with `!`.
class Transcript final : public EventSink {
 public:
  void beginTrace(const TraceInfo& /*info*/) override {}
  void beginSlice(const SliceStack& stack) override { add(stack.back().type->name, "("); }
  void endSlice(const SliceStack& stack, const SliceEnd& end) override {
    constexpr std::string_view kEndings[] = {")", "!", "/"};
    add(kEndings[static_cast<size_t>(end.cause)], stack.back().type->name);
  }
  void gpuWork(const SliceStack& /*launchStack*/, const GpuWork& work) override {
    add("gpu:", work.name);
  }
  void endTrace(const std::vector<const Thread*>& /*threads*/, const Losses& /*all*/) override {}

  std::string text;

 private:
  void add(std::string_view first, std::string_view second) {
    text.append(text.empty() ? "" : " ").append(first).append(second);
  }
};

/// A timeline over 1 ms, with times in microseconds and ranges known by name.
class ScriptedTrace {
 public:
  static constexpr Nanos kMicro = 1000;

  void addCall(std::string_view name, Nanos start, Nanos end, uint32_t correlation,
               uint32_t thread = 1) {
    gpu_.calls.push_back({name, {}, start * kMicro, end * kMicro, correlation, thread, false});
  }
  void addKernel(std::string_view name, Nanos start, Nanos end, uint32_t correlation) {
    GpuWork& work = gpu_.work.emplace_back();
    work.name = name;
    work.start = start * kMicro;
    work.end = end * kMicro;
    work.correlation = correlation;
  }
  GpuRecords& gpu() { return gpu_; }

  void open(std::string_view name, Nanos time, Category category = Category::Range,
            uint32_t thread = 1) {
    Timeline& line = timeline();
    line.open(line.row(thread), {&line.types().intern(name, category), keyOf(name), 0, {}},
              time * kMicro);
  }
  void close(std::string_view name, Nanos time, uint32_t thread = 1) {
    timeline().close(timeline().row(thread), keyOf(name), time * kMicro);
  }
  /// Returns the transcript.
  const std::string& finish() {
    timeline().finish({}, [](uint32_t) { return "thread"; });
    return transcript_.text;
  }

  Timeline& timeline() {
    if (!timeline_) {
      sinks_.add(transcript_);
      sinks_.add(profile);
      TraceInfo info;
      info.end = 1000 * kMicro;
      timeline_.emplace(sinks_, info, gpu_);
    }
    return *timeline_;
  }

  const Profile::Range& range(std::string_view name) const {
    for (const Profile::Range* found : profile.ranges()) {
      if (found->name == name) return *found;
    }
    throw std::out_of_range("no range is named " + std::string(name));
  }

  Profile profile{{false, true}};

 private:
  static Timeline::Key keyOf(std::string_view name) { return std::hash<std::string_view>{}(name); }

  GpuRecords gpu_;
  Transcript transcript_;
  SinkGroup sinks_;
  std::optional<Timeline> timeline_;
};

}  // namespace autoprof
