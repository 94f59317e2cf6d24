// Finds the ranks that the others wait for.
//
// In a job with collectives all steps take equally long: one rank spends its extra time in some
// range, and the others theirs in a wait. So ranks are compared range by range. A wait is known by
// its name, or by ending at the same moment on ranks that entered it at different ones.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "report/report.h"
#include "support/string_pool.h"

namespace autoprof {

/// Where one rank's time goes in a step.
struct RankCosts {
  enum class Kind : uint8_t { Cpu, Launched, Kernel };

  struct Cost {
    std::string_view name;
    Kind kind = Kind::Cpu;
    Purpose purpose = Purpose::Work;
    Spread self;
    Nanos total = 0;
    Nanos meanCall = 0;
    Nanos meanEnd = 0;
    uint64_t count = 0;
  };

  int rank = 0;
  std::string_view host;
  Nanos step = 0;  ///< with the time until the next
  Nanos gpuCommunication = 0;
  Nanos gpuWaitsForHost = 0;
  bool usesGpu = false;
  std::vector<Cost> costs;  ///< with only some of the negligible
};

/// The names go into the pool, as all ranks have the same.
RankCosts measureCosts(const Process& process, StringPool& names);

/// Fills in the job's stragglers and imbalances.
void compareRanks(const std::vector<const RankCosts*>& ranks, Job& job);

}  // namespace autoprof
