// Gives the rows of XLA's traces their meaning, once all of them have their names.

#include <algorithm>
#include <map>
#include <unordered_set>

#include "read/xla_events.h"
#include "support/format.h"
#include "support/text.h"

namespace autoprof {
namespace {

using Extra = XlaEvents::Extra;

// The profiler's JSON keeps only this many events, depending on its version.
constexpr size_t kEventCaps[] = {1'000'000, 5'000'000};
// Times are rounded from picoseconds, so neighbours may seem to overlap by this much.
constexpr Nanos kRounding = 2;
// The host's call that starts a run on a TPU.
constexpr std::string_view kEnqueue = "DoEnqueueProgram";

GpuWork::Type workTypeNamed(std::string_view name) {
  if (startsWith(name, "Memcpy") || startsWith(name, "copy-start") || startsWith(name, "copy-done"))
    return GpuWork::Type::Copy;
  return startsWith(name, "Memset") ? GpuWork::Type::Fill : GpuWork::Type::Kernel;
}

/// The rows that may hold a device's work, from the coarsest to the finest. The others repeat the
/// finest that the device has.
enum class Level : uint8_t { Unknown, Derived, Modules, Operations, Stream };

Level levelOfRow(std::string_view name) {
  if (startsWith(name, "Stream #")) return Level::Stream;
  if (startsWith(name, "XLA Ops")) return Level::Operations;
  if (startsWith(name, "XLA Modules")) return Level::Modules;
  for (const std::string_view derived :
       {"Steps", "Framework ", "TensorFlow ", "Source code", "XLA TraceMe", "Launch Stats"}) {
    if (startsWith(name, derived)) return Level::Derived;
  }
  return Level::Unknown;
}

struct XlaRow {
  Level level = Level::Unknown;
  bool isHost = false;
  std::string_view process;
  uint32_t device = 0;
  uint32_t stream = 0;
  std::vector<const StoredRange*> ranges;  ///< of a device's row, by start
};

/// One pass over the stored ranges, with the rows' names at hand.
class XlaSorter {
 public:
  XlaSorter(StoredTrace& trace, const std::deque<Extra>& extras) : trace_(trace), extras_(extras) {}

  /// Returns whether any row is XLA's.
  bool classify(const Rows& rows) {
    constexpr std::string_view kDevice = "/device:";
    bool isXla = false;
    rows_.resize(rows.size());
    for (uint32_t index = 0; index < rows.size(); ++index) {
      XlaRow& row = rows_[index];
      const std::string_view process = rows.processNameOf(index);
      const size_t at = process.find(kDevice);
      row.isHost = process.find("/host:") != std::string_view::npos;
      isXla |= row.isHost || at != std::string_view::npos;
      if (at == std::string_view::npos) continue;
      const std::string_view name = rows[index].name;
      hasTpu_ |= startsWith(process.substr(at + kDevice.size()), "TPU");
      row.process = rows[index].pid;
      row.device = leadingNumber(process.substr(process.find(':', at + kDevice.size()) + 1));
      row.level = levelOfRow(name);
      row.stream = leadingNumber(row.level == Level::Stream ? name.substr(name.find('#') + 1)
                                                            : std::string_view(rows[index].tid));
    }
    return isXla;
  }

  void addWork() {
    std::map<std::string_view, Level> finest;
    for (StoredRange& range : trace_.ranges) {
      XlaRow& row = rows_[range.thread];
      if (row.level == Level::Unknown && !row.process.empty() &&
          extraOf(range).details != XlaEvents::kNoDetails) {
        row.level = Level::Stream;
      }
      if (row.level == Level::Unknown) continue;
      range.flags |= StoredRange::kLeftOut;
      if (row.level == Level::Derived) continue;
      if (row.ranges.empty()) finest[row.process] = std::max(finest[row.process], row.level);
      row.ranges.push_back(&range);
    }
    std::map<std::string_view, const XlaRow*> modules;
    for (XlaRow& row : rows_) {
      std::stable_sort(row.ranges.begin(), row.ranges.end(), [](const auto* a, const auto* b) {
        return a->start != b->start ? a->start < b->start : a->end > b->end;
      });
      if (row.level == Level::Modules) modules[row.process] = &row;
    }
    for (const XlaRow& row : rows_) {
      if (!row.ranges.empty() && row.level == finest[row.process])
        addWorkOf(row, modules[row.process]);
    }
  }

  void renameHostRanges() {
    std::unordered_map<uint32_t, uint32_t> frames;
    for (StoredRange& range : trace_.ranges) {
      const RangeType& type = trace_.types[range.type];
      if (!rows_[range.thread].isHost || type.category != Category::Range) continue;
      const Extra& extra = extraOf(range);
      if (extra.correlation != 0 && (!extra.isRun || type.name == kEnqueue)) {
        range.number = extra.correlation;
        range.type = callType(type, extra).index;
        hasCalls_ = true;
      } else if (startsWith(type.name, "$")) {
        const auto [frame, isNew] = frames.try_emplace(range.type);
        if (isNew) {
          frame->second =
              trace_.types.intern({type.name, Category::Range, {}, 0, {}, 0, kFrame}).index;
        }
        range.type = frame->second;
      }
    }
  }

  /// The Python frames begin while the profiler starts and end while it stops, which takes seconds.
  void trimProfilersOwnTime() {
    Nanos started = INT64_MIN;
    Nanos stopping = INT64_MAX;
    uint32_t thread = 0;
    for (const StoredRange& range : trace_.ranges) {
      const std::string_view name = trace_.types[range.type].name;
      if (!startsWith(name, "$profiler.py:") || !endsWith(name, "_trace")) continue;
      thread = range.thread;
      if (endsWith(name, " start_trace")) started = std::max(started, range.end);
      if (endsWith(name, " stop_trace")) stopping = std::min(stopping, range.start);
    }
    // A file has no one start and stop if it is of several recordings, or has no frames.
    if (started >= stopping || (started == INT64_MIN && stopping == INT64_MAX)) return;
    for (StoredRange& range : trace_.ranges) {
      // Other threads may still be doing the program's work.
      if (range.thread != thread && trace_.types[range.type].foreignCategory != kFrame) continue;
      if (range.end <= started || range.start >= stopping) {
        range.flags |= StoredRange::kLeftOut;
      } else {
        range.start = std::max(range.start, started);
        range.end = std::min(range.end, stopping);
      }
    }
  }

  void noteHowWorkIsShown() {
    if (hasTpu_ && !trace_.work.empty())
      trace_.losses.notes.emplace_back("the TPUs' operations are shown as the kernels of a GPU");
    const auto isStep = [&](const StoredRange& range) {
      return trace_.types[range.type].category == Category::Step;
    };
    trace_.stepsAdoptWork = !hasCalls_ && !trace_.work.empty() &&
                            std::any_of(trace_.ranges.begin(), trace_.ranges.end(), isStep);
    if (trace_.stepsAdoptWork) {
      trace_.losses.notes.emplace_back(
          "the trace has no launches, so each step is given the GPU work that began during it");
    }
  }

 private:
  static constexpr std::string_view kFrame = "python_function";

  const Extra& extraOf(const StoredRange& range) const {
    static constexpr Extra kNone;
    const auto found =
        std::lower_bound(extras_.begin(), extras_.end(), range.order,
                         [](const Extra& extra, uint32_t order) { return extra.order < order; });
    return found != extras_.end() && found->order == range.order ? *found : kNone;
  }

  /// A loop or a call lies around the operations that it runs.
  static bool holdsOthers(const std::vector<const StoredRange*>& ranges, size_t index) {
    const Nanos end = ranges[index]->end;
    for (++index; index < ranges.size() && ranges[index]->start < end - kRounding; ++index) {
      if (ranges[index]->end - ranges[index]->start > kRounding)
        return ranges[index]->end <= end + kRounding;
    }
    return false;
  }

  /// A TPU's operation has no id, but lies in the run of a module that has one.
  int64_t runAround(const StoredRange& range, const XlaRow& modules) const {
    const auto after =
        std::upper_bound(modules.ranges.begin(), modules.ranges.end(), range.start + kRounding,
                         [](Nanos time, const StoredRange* run) { return time < run->start; });
    if (after == modules.ranges.begin() || after[-1]->end < range.start) return 0;
    const Extra& run = extraOf(*after[-1]);
    if (!run.isRun) return 0;
    return run.correlation / XlaEvents::kDevicesPerRun * XlaEvents::kDevicesPerRun +
           modules.device % XlaEvents::kDevicesPerRun;
  }

  void addWorkOf(const XlaRow& row, const XlaRow* modules) {
    for (size_t index = 0; index < row.ranges.size(); ++index) {
      if (row.level == Level::Operations && holdsOthers(row.ranges, index)) continue;
      const StoredRange& range = *row.ranges[index];
      const Extra& extra = extraOf(range);
      GpuWork work;
      if (extra.details != XlaEvents::kNoDetails) {
        work = trace_.workDetails[extra.details];
      } else {
        work.name = trace_.types[range.type].name;
        work.type = workTypeNamed(work.name);
      }
      work.device = row.device;
      work.stream = row.stream;
      if (work.type == GpuWork::Type::Kernel) kernelTypes_.insert(range.type);
      const int64_t correlation =
          row.level == Level::Stream || !modules ? extra.correlation : runAround(range, *modules);
      trace_.work.push_back({range.start, range.end, correlation, trace_.detailsIdOf(work)});
    }
  }

  /// XLA names a launch after its kernel, and a call that copies after the copy's direction.
  const RangeType& callType(const RangeType& type, const Extra& extra) {
    if (extra.isRun)
      return trace_.types.intern({type.name, Category::CudaRuntime, {}, 0, {}, 0, "tpu_runtime"});
    std::string name(type.name.substr(0, type.name.find(" (CudaGraph")));
    if (kernelTypes_.count(type.index) > 0) name = "LaunchKernel";
    if (extra.isAsync && startsWith(name, "Memcpy")) name += "Async";
    return trace_.types.intern(name, Category::CudaRuntime);
  }

  StoredTrace& trace_;
  const std::deque<Extra>& extras_;
  std::vector<XlaRow> rows_;
  std::unordered_set<uint32_t> kernelTypes_;
  bool hasCalls_ = false;
  bool hasTpu_ = false;
};

}  // namespace

void XlaEvents::finish(const Rows& rows) {
  XlaSorter sorter(trace_, extras_);
  if (sorter.classify(rows)) {
    if (std::count(std::begin(kEventCaps), std::end(kEventCaps), trace_.ranges.size()) > 0) {
      trace_.losses.notes.push_back(format(
          "XLA's profiler keeps only the first {} events in JSON, and this trace has as many; "
          "record fewer steps, or raise TF_PROFILER_TRACE_VIEWER_MAX_EVENTS",
          trace_.ranges.size()));
    }
    sorter.addWork();
    sorter.renameHostRanges();
    sorter.trimProfilersOwnTime();
    sorter.noteHowWorkIsShown();
  }
  extras_ = {};
}

}  // namespace autoprof
