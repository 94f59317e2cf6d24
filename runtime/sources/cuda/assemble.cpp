#include "sources/cuda/assemble.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "support/text.h"

namespace autoprof::cuda {
namespace {

// A call must land inside its range, however short. Work has microseconds of slack after its
// launch.
constexpr Nanos kCallTolerance = 50;
constexpr Nanos kWorkTolerance = 2000;

class Assembler {
 public:
  Assembler(const Harvest& harvest, const Hardware& hardware, const TimeBase& window,
            Collected& out)
      : harvest_(harvest),
        hardware_(hardware),
        window_(window),
        out_(out),
        callClock_(harvest.clockPairs, window, kCallTolerance),
        workClock_(harvest.clockPairs, window, kWorkTolerance),
        stackNamer_(out.gpu.strings),
        near_(window.start()) {
    tallies_.reserve(harvest.launches.size());
    for (const Launch& launch : harvest.launches) tallies_[launch.correlation].launch = &launch;
    tallies_.erase(0);
  }

  void addCalls(const Batch& batch) {
    for (ApiCall call : batch.calls) {
      if (Tally* tally = follow(call.correlation)) {
        ++tally->calls;
        call.stack = stackOf(*tally->launch);
      } else if (endsWith(call.name, "Query")) {
        queries_.insert(call.correlation);
      }
      moveToTrace(call, callClock_);
      out_.gpu.calls.push_back(call);
    }
  }

  /// After the calls of all batches.
  void addTheRest(const Batch& batch) {
    for (const GpuWork& work : batch.work) {
      if (work.type == GpuWork::Type::Sync) {
        addSync(work);
      } else {
        addWork(work);
      }
    }
    for (TracingOverhead overhead : batch.overheads) {
      moveToTrace(overhead, callClock_);
      out_.gpu.overheads.push_back(overhead);
    }
    // The forced flush also cuts off work that was launched after the window.
    for (const uint32_t correlation : batch.unfinished) {
      const Tally* tally = follow(correlation);
      if (tally ? isInWindow(*tally->launch) : correlation == 0) {
        out_.losses.add("gpu_records_unfinished");
      }
    }
  }

  void settleLaunches() {
    uint64_t withoutWork = 0;
    for (const Launch& launch : harvest_.launches) {
      Tally* tally = follow(launch.correlation);
      const bool hasWork = tally && tally->work-- > 0;
      if (hasWork && tally->calls-- <= 0) addStandInCall(launch);
      if (!hasWork && isInWindow(launch)) ++withoutWork;
    }
    out_.losses.add("gpu_launches", withoutWork - std::min(withoutWork, anonymousWork_));
  }

 private:
  /// The records that carry a launch's correlation id.
  struct Tally {
    const Launch* launch = nullptr;
    int32_t calls = 0;
    int32_t work = 0;
  };

  /// Also takes the launch's time as the place near which the next records lie.
  Tally* follow(uint32_t correlation) {
    const auto found = tallies_.find(correlation);
    if (found == tallies_.end()) return nullptr;
    near_ = window_.toNanos(found->second.launch->start);
    return &found->second;
  }

  template <class Event>
  void moveToTrace(Event& event, const ClockMap& clock) {
    near_ = event.start = clock.toTrace(event.start, near_);
    event.end = std::max(event.start, clock.toTrace(event.end, event.start));
  }

  bool isInWindow(const Launch& launch) const {
    return launch.start >= window_.startTicks() && launch.start <= window_.endTicks();
  }

  std::string_view stackOf(const Launch& launch) {
    return harvest_.wantsStacks && launch.stack ? stackNamer_.name(*launch.stack) : "";
  }

  void addWork(GpuWork work) {
    if (Tally* tally = follow(work.correlation)) ++tally->work;
    moveToTrace(work, workClock_);
    // It is in the trace, though it cannot be matched with its launch.
    if (work.correlation == 0 && work.start >= window_.start() && work.start <= window_.end()) {
      ++anonymousWork_;
    }
    if (work.type == GpuWork::Type::Kernel && work.device < hardware_.devices.size()) {
      estimateOccupancy(hardware_.devices[work.device].limits, work.kernel);
    }
    out_.gpu.work.push_back(work);
  }

  void addSync(GpuWork sync) {
    // CUPTI reports a query as a wait. A wait on no known device shows as its call alone.
    const auto device = hardware_.devicesByContext.find(sync.context);
    if (queries_.count(sync.correlation) > 0 || device == hardware_.devicesByContext.end()) return;
    sync.device = device->second;
    moveToTrace(sync, callClock_);
    out_.gpu.work.push_back(sync);
  }

  /// Without a call, work could be attributed neither to its range nor to the warm-up.
  void addStandInCall(const Launch& launch) {
    ApiCall& call = out_.gpu.calls.emplace_back();
    call.name = launch.function->name;
    call.stack = stackOf(launch);
    call.start = window_.toNanos(launch.start);
    call.end = window_.toNanos(launch.end);
    call.correlation = launch.correlation;
    call.threadId = launch.threadId;
    call.isDriver = true;
  }

  const Harvest& harvest_;
  const Hardware& hardware_;
  const TimeBase& window_;
  Collected& out_;
  ClockMap callClock_;
  ClockMap workClock_;
  StackNamer stackNamer_;
  std::unordered_map<uint32_t, Tally> tallies_;
  std::unordered_set<uint32_t> queries_;
  uint64_t anonymousWork_ = 0;
  Nanos near_;
};

}  // namespace

void assemble(Harvest harvest, const Hardware& hardware, const TimeBase& window, Collected& out) {
  size_t calls = 0;
  size_t work = 0;
  for (const auto& [time, batch] : harvest.deliveries) {
    calls += batch->calls.size();
    work += batch->work.size();
  }
  out.gpu.calls.reserve(calls);
  out.gpu.work.reserve(work);

  Assembler assembler(harvest, hardware, window, out);
  for (const auto& [time, batch] : harvest.deliveries) assembler.addCalls(*batch);
  for (auto& [time, batch] : harvest.deliveries) {
    assembler.addTheRest(*batch);
    batch.reset();
  }
  assembler.settleLaunches();

  for (const DeviceInfo& info : hardware.devices) out.gpu.devices.push_back(info.device);
  for (const auto& [cause, count] : harvest.losses.counts) out.losses.add(cause, count);
  for (std::string& note : harvest.losses.notes) out.losses.notes.push_back(std::move(note));
  out.waitNote = std::move(harvest.waitNote);
}

}  // namespace autoprof::cuda
