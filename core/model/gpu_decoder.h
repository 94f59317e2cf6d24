#pragma once

#include <functional>
#include <map>
#include <queue>
#include <unordered_map>
#include <vector>

#include "model/clock_map.h"
#include "model/gpu_window.h"
#include "model/native_frames.h"
#include "model/timeline.h"

namespace autoprof {

/// Turns an excerpt's GPU records into API calls for the timeline, and the work that they launched.
class GpuDecoder final : private GpuWorkList {
 public:
  GpuDecoder(const LogExcerpt& excerpt, NativeFrames& nativeFrames, Losses& losses);

  /// Fills in the devices and the counts.
  void describe(TraceInfo& info) const;
  const std::vector<TracingOverhead>& overheads() const { return window_.overheads; }
  const GpuWorkList& work() const { return *this; }

  /// Begins and ends the API calls up to this time.
  void passCalls(Nanos time, Timeline& timeline);
  Nanos nextCallTime() const;

 private:
  /// A call that has begun.
  struct OpenCall {
    Nanos end;
    uint32_t threadId;

    bool operator>(const OpenCall& other) const { return end > other.end; }
  };

  size_t size() const override { return window_.work.size(); }
  int64_t correlationAt(size_t index) const override;
  Nanos startAt(size_t index) const override { return window_.work[index].time; }
  GpuWork at(size_t index) const override;

  void beginCall(const GpuWindow::Item& item, Timeline& timeline);
  void estimateOccupancy(const GpuWorkRecord& record, KernelLaunch& kernel) const;

  const LogExcerpt& excerpt_;
  NativeFrames& nativeFrames_;
  GpuWindow window_;
  std::map<OccupancyRecord::Resources, OccupancyRecord> occupancies_;

  size_t nextCall_ = 0;
  std::priority_queue<OpenCall, std::vector<OpenCall>, std::greater<>> openCalls_;
  std::unordered_map<uint32_t, Nanos> callEnds_;  ///< of each thread's latest call
  std::unordered_map<uint64_t, const RangeType*> callTypes_;
};

}  // namespace autoprof
