// Turns CUPTI's activity buffers into records.
#pragma once

#include <mutex>
#include <unordered_map>
#include <vector>

#include "format/gpu_records.h"
#include "sources/cuda/call_table.h"
#include "sources/cuda/graph_origins.h"

namespace autoprof::cuda {

/// One buffer's records, still on CUPTI's clock. Their strings live as long as the process.
struct Batch {
  std::vector<ApiCall> calls;
  std::vector<GpuWork> work;
  std::vector<TracingOverhead> overheads;
  /// The correlation ids of work that has no valid times.
  std::vector<uint32_t> unfinished;
  /// Whether the walk ended at a record that CUPTI could not read.
  bool cutShort = false;
};

using DevicesByContext = std::unordered_map<uint32_t, uint32_t>;

/// Any thread may call.
class Decoder {
 public:
  Decoder(const Cupti& cupti, const CallTable& calls, const GraphOrigins& graphs)
      : cupti_(cupti), calls_(calls), graphs_(graphs) {}

  Batch decode(uint8_t* buffer, size_t validBytes);

  /// For synchronisation records, which name no device and may come before their context's record.
  DevicesByContext devicesByContext() const;

 private:
  void add(const CUpti_Activity& record, Batch& batch);
  void addCall(const CUpti_ActivityAPI& record, Batch& batch) const;
  void addKernel(const CUpti_ActivityKernel9& record, Batch& batch);
  void addFill(const CUpti_ActivityMemset4& record, Batch& batch);
  template <class Record>
  void addCopy(const Record& record, Batch& batch);
  template <class Record>
  void addWork(const Record& record, GpuWork work, Batch& batch);
  std::string_view kernelName(const char* mangled);

  const Cupti& cupti_;
  const CallTable& calls_;
  const GraphOrigins& graphs_;

  mutable std::mutex mutex_;
  StringPool names_;
  std::unordered_map<std::string_view, std::string_view> demangled_;
  DevicesByContext devicesByContext_;
};

}  // namespace autoprof::cuda
