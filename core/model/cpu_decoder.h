#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "model/sampled_code.h"
#include "model/timeline.h"

namespace autoprof {

/// Gives a timeline the samples and the thread states of a window, in time order.
class CpuDecoder {
 public:
  CpuDecoder(const LogExcerpt& excerpt, Losses& losses);

  bool hasThreadStates() const { return !intervals_.empty(); }
  /// INT64_MAX if nothing is left.
  Nanos nextTime() const;
  void passNext(Timeline& timeline);
  void explainMissingNames(Losses& losses) const { code_.explainMissingNames(losses); }

 private:
  Nanos nextIntervalTime() const;

  std::set<uint32_t> ownThreads_;
  /// Both have the times of the trace.
  std::vector<SampleRecord> samples_;
  std::vector<ThreadIntervalRecord> intervals_;
  SampledCode code_;
  size_t nextSample_ = 0;
  size_t nextInterval_ = 0;
};

}  // namespace autoprof
