#include "model/distribution.h"

#include <algorithm>

namespace autoprof {
namespace {

constexpr size_t kMostExact = 256;
// 64 buckets for each doubling, so the middle of one is within 0.8% of all that it holds.
constexpr unsigned kFractionBits = 6;

size_t bucketOf(Nanos duration) {
  const auto value = static_cast<uint64_t>(std::max<Nanos>(duration, 0));
  const auto topBit = static_cast<unsigned>(63 - __builtin_clzll(value | 1U));
  const unsigned shift = topBit > kFractionBits ? topBit - kFractionBits : 0;
  return (size_t{shift} << kFractionBits) + (value >> shift);
}

Nanos middleOf(size_t bucket) {
  const size_t shift = std::max<size_t>(bucket >> kFractionBits, 1) - 1;
  const uint64_t low = (bucket - (shift << kFractionBits)) << shift;
  return static_cast<Nanos>(low + (uint64_t{1} << shift) / 2);
}

}  // namespace

void Distribution::add(Nanos duration) {
  total_ += duration;
  max_ = std::max(max_, duration);
  ++count_;
  const size_t place = bucketOf(duration) - firstBucket_;
  if (place < buckets_.size()) {
    ++buckets_[place];
  } else {
    addSlowly(duration);
  }
}

[[gnu::noinline]] void Distribution::addSlowly(Nanos duration) {
  if (count_ <= kMostExact) {
    exact_.push_back(duration);
    return;
  }
  if (!exact_.empty()) dropExact();
  addToBucket(bucketOf(duration), 1);
}

void Distribution::add(const Distribution& more) {
  if (more.buckets_.empty()) {
    for (const Nanos duration : more.exact_) add(duration);
    return;
  }
  dropExact();
  for (size_t i = 0; i < more.buckets_.size(); ++i)
    addToBucket(more.firstBucket_ + i, more.buckets_[i]);
  count_ += more.count_;
  total_ += more.total_;
  max_ = std::max(max_, more.max_);
}

void Distribution::dropExact() {
  for (const Nanos duration : exact_) addToBucket(bucketOf(duration), 1);
  exact_ = std::vector<Nanos>();
}

void Distribution::addToBucket(size_t bucket, uint32_t count) {
  if (buckets_.empty()) firstBucket_ = bucket;
  if (bucket < firstBucket_) {
    buckets_.insert(buckets_.begin(), firstBucket_ - bucket, 0);
    firstBucket_ = bucket;
  }
  if (bucket - firstBucket_ >= buckets_.size()) buckets_.resize(bucket - firstBucket_ + 1);
  buckets_[bucket - firstBucket_] += count;
}

Nanos Distribution::percentile(unsigned percent) const {
  if (count_ == 0) return 0;
  const uint64_t rank = std::max<uint64_t>((count_ * percent + 99) / 100, 1);
  if (!exact_.empty()) {
    std::vector<Nanos> sorted = exact_;
    std::sort(sorted.begin(), sorted.end());
    return sorted[rank - 1];
  }
  uint64_t seen = 0;
  for (size_t i = 0; i < buckets_.size(); ++i) {
    seen += buckets_[i];
    if (seen >= rank) return std::min(middleOf(firstBucket_ + i), max_);
  }
  return max_;
}

}  // namespace autoprof
