#pragma once

#include <cstdint>
#include <vector>

#include "format/basics.h"

namespace autoprof {

/// Percentiles of any number of durations in little memory: exact for up to 256, and within 1%
/// for more.
class Distribution {
 public:
  void add(Nanos duration);
  void add(const Distribution& more);
  /// The nearest-rank percentile; 0 if there are no durations.
  Nanos percentile(unsigned percent) const;
  Nanos mean() const { return count_ == 0 ? 0 : total_ / static_cast<Nanos>(count_); }
  Nanos max() const { return max_; }
  uint64_t count() const { return count_; }

 private:
  void addSlowly(Nanos duration);
  void addToBucket(size_t bucket, uint32_t count);
  void dropExact();

  uint64_t count_ = 0;
  Nanos total_ = 0;
  Nanos max_ = 0;
  size_t firstBucket_ = 0;
  std::vector<uint32_t> buckets_;
  std::vector<Nanos> exact_;
};

}  // namespace autoprof
