// autoprof's C++ API: scopes and callbacks over autoprof.h. Needs C++11.
#ifndef AUTOPROF_AUTOPROF_HPP
#define AUTOPROF_AUTOPROF_HPP

#include <cstdint>
#include <functional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "autoprof.h"

/// A range with a fixed name, to the end of the enclosing block.
#ifdef AUTOPROF_DISABLE
#define AUTOPROF_SCOPE(name) static_cast<void>(0)
#else
#define AUTOPROF_SCOPE(name) AUTOPROF_SCOPE_NUMBERED(name, __COUNTER__)
#define AUTOPROF_SCOPE_NUMBERED(name, number) AUTOPROF_SCOPE_DECLARE(name, number)
#define AUTOPROF_SCOPE_DECLARE(name, number)                               \
  static autoprof_site autoprofSite##number = AUTOPROF_SITE_INIT(name ""); \
  const ::autoprof::FixedRange autoprofRange##number(autoprofSite##number)
#endif

// Everything here is marked AUTOPROF_SKIP, so that no rule puts ranges around the wrappers.
namespace autoprof {
// Files that are compiled with and without AUTOPROF_DISABLE must not share inline functions.
#ifdef AUTOPROF_DISABLE
inline namespace disabled {
#else
inline namespace enabled {
#endif

/// Takes a C string or a std::string, without copying.
class AUTOPROF_SKIP Text {
 public:
  Text(const char* text) : text_(text) {}
  Text(const std::string& text) : text_(text.c_str()) {}
  operator const char*() const { return text_; }

 private:
  const char* text_;
};

class AUTOPROF_SKIP Pinned {
 public:
  Pinned() = default;
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;
};

/// What AUTOPROF_SCOPE declares.
class AUTOPROF_SKIP FixedRange : Pinned {
 public:
  explicit FixedRange(autoprof_site& site) : token_(autoprof_range_begin(&site)) {}
  ~FixedRange() {
    if (token_ != 0) autoprof_range_end(token_);
  }

 private:
  autoprof_token token_;
};

/// A range with a run-time name.
class AUTOPROF_SKIP Range : Pinned {
 public:
  explicit Range(Text name) { autoprof_range_push(name); }
  ~Range() { autoprof_range_pop(); }
};

/// Describes the innermost open range with a number or a text.
template <class Number, typename std::enable_if<std::is_arithmetic<Number>::value, int>::type = 0>
AUTOPROF_SKIP inline void arg(Text name, Number value) {
  if (std::is_floating_point<Number>::value) {
    autoprof_arg_double(name, static_cast<double>(value));
  } else if (std::is_unsigned<Number>::value) {
    autoprof_arg_uint(name, static_cast<uint64_t>(value));
  } else {
    autoprof_arg_int(name, static_cast<int64_t>(value));
  }
}
AUTOPROF_SKIP inline void arg(Text name, Text value) {
  autoprof_arg_text(name, value);
}

/// One step of a kind.
class AUTOPROF_SKIP Step : Pinned {
 public:
  explicit Step(Text kind = "step") : token_(autoprof_step_begin(kind)) {}
  ~Step() { autoprof_step_end(token_); }

 private:
  autoprof_token token_;
};

/// Steps that begin while it lives do not count, as for a sanity check before training.
class AUTOPROF_SKIP UncountedSteps : Pinned {
 public:
  UncountedSteps() { autoprof_pause_steps(); }
  ~UncountedSteps() { autoprof_resume_steps(); }
};

/// A window over a scope, which saves its files when it ends.
class AUTOPROF_SKIP Capture : Pinned {
 public:
  /// Per-window options, as in `{{"dir", "traces"}, {"shapes", "on"}}`.
  struct Option {
    Option(std::string optionName, std::string optionValue)
        : name(std::move(optionName)), value(std::move(optionValue)) {}
    std::string name;
    std::string value;
  };

  explicit Capture(Text name = "capture", const std::vector<Option>& options = {},
                   bool enabled = true) {
    if (!enabled) return;
    std::vector<autoprof_option> pairs;
    pairs.reserve(options.size());
    for (const Option& option : options)
      pairs.push_back({option.name.c_str(), option.value.c_str()});
    capture_ = autoprof_capture_begin(name, pairs.data(), pairs.size());
  }
  ~Capture() {
    autoprof_capture_end(capture_);
    autoprof_capture_free(capture_);
  }

  /// False if it is disabled, has a bad option, or is in a process that does not record.
  explicit operator bool() const { return capture_ != nullptr; }

  /// Ends the window now, waits for its files and returns their paths, the trace first.
  std::vector<std::string> end() {
    std::vector<std::string> paths(autoprof_capture_end(capture_));
    for (size_t i = 0; i < paths.size(); ++i) paths[i] = autoprof_capture_path(capture_, i);
    return paths;
  }

 private:
  autoprof_capture* capture_ = nullptr;
};

enum class Action {
  None = AUTOPROF_ACTION_NONE,
  Warmup = AUTOPROF_ACTION_WARMUP,
  Record = AUTOPROF_ACTION_RECORD,
  RecordAndSave = AUTOPROF_ACTION_RECORD_AND_SAVE
};

using ScheduleCallback = std::function<Action(const std::string& kind, std::int64_t step)>;
using TraceReadyCallback = std::function<void(const std::string& tracePath)>;

#ifdef AUTOPROF_DISABLE
inline void setSchedule(const ScheduleCallback& /*schedule*/) {}
inline void setTraceReady(const TraceReadyCallback& /*ready*/) {}
#else
// A callback is never freed, as another thread may be inside it when it is replaced.
struct AUTOPROF_SKIP CallbackBridge{static autoprof_action schedule(
    const char* kind, std::int64_t step, void* callback){
    return static_cast<autoprof_action>((*static_cast<ScheduleCallback*>(callback))(kind, step));
}
static void traceReady(const char* path, void* callback) {
  (*static_cast<TraceReadyCallback*>(callback))(path);
}
};

/// See autoprof_set_schedule.
AUTOPROF_SKIP inline void setSchedule(ScheduleCallback schedule) {
  auto* kept = schedule ? new ScheduleCallback(std::move(schedule)) : nullptr;
  autoprof_set_schedule(kept ? CallbackBridge::schedule : nullptr, kept);
}

/// See autoprof_set_trace_ready.
AUTOPROF_SKIP inline void setTraceReady(TraceReadyCallback ready) {
  auto* kept = ready ? new TraceReadyCallback(std::move(ready)) : nullptr;
  autoprof_set_trace_ready(kept ? CallbackBridge::traceReady : nullptr, kept);
}
#endif

}  // inline namespace
}  // namespace autoprof

#endif
