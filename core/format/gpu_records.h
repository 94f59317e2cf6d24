// GPU activity as a source delivers it: decoded, on the trace's clock, and not yet joined.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "format/basics.h"
#include "support/string_pool.h"

namespace autoprof {

/// A call of the CUDA runtime or driver.
struct ApiCall {
  std::string_view name;   ///< without a version suffix
  std::string_view stack;  ///< native frames, innermost first, joined by ';'; may be empty
  Nanos start = 0;
  Nanos end = 0;
  uint32_t correlation = 0;  ///< 0 if unknown
  uint32_t threadId = 0;
  bool isDriver = false;
};

struct KernelLaunch {
  std::array<uint32_t, 3> grid{};
  std::array<uint32_t, 3> block{};
  uint32_t registersPerThread = 0;
  uint32_t sharedMemory = 0;
  /// These three are left out of the trace when blocksPerSm is 0.
  float blocksPerSm = 0;
  float warpsPerSm = 0;
  float occupancyPercent = 0;
};

/// Something that happened on a device.
struct GpuWork {
  /// A Sync shows on the device's rows but is not work.
  enum class Type : uint8_t { Kernel, Copy, Fill, Sync };
  static constexpr uint32_t kNoStream = 0xFFFFFFFF;

  /// Demangled, or as PyTorch names them: "Memcpy HtoD (Pageable -> Device)", "Memset (Device)",
  /// "Stream Sync".
  std::string_view name;
  /// For a graph's node, the range that was open when it was captured; empty if unknown.
  std::string_view capturedIn;
  Nanos start = 0;
  Nanos end = 0;
  uint64_t bytes = 0;
  uint64_t graphNodeId = 0;
  uint32_t graphId = 0;  ///< 0 outside graphs
  uint32_t correlation = 0;
  uint32_t device = 0;
  uint32_t context = 0;
  uint32_t stream = kNoStream;
  KernelLaunch kernel;
  Type type = Type::Kernel;
};

/// Time that the tracing library spent on itself.
struct TracingOverhead {
  std::string_view name;
  Nanos start = 0;
  Nanos end = 0;
};

struct Device {
  uint32_t id = 0;
  std::string name;
  /// Under PyTorch's names: totalGlobalMem, computeMajor, computeMinor, numSms and so on.
  std::vector<std::pair<std::string, int64_t>> properties;
};

/// Records may come in any order and reach past the window; see GpuJoin.
struct GpuRecords {
  StringPool strings;  ///< owns every view in the records, other than those of literals
  std::vector<ApiCall> calls;
  std::vector<GpuWork> work;
  std::vector<TracingOverhead> overheads;
  std::vector<Device> devices;
};

}  // namespace autoprof
