#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "model/events.h"

namespace autoprof {

/// Hands each piece of GPU work to a sink under the call that launched it. This is the one place
/// where work is attributed, whatever it was read from.
class GpuAttribution final : public OrderedGpuWork {
 public:
  GpuAttribution(const GpuWorkList& work, EventSink& sink);

  size_t size() const override { return order_.size(); }
  GpuWork inOrder(size_t place) const override { return workAt(order_[place]); }

  /// The call is the stack's last slice. If several have one id, the first gets the work.
  void launch(int64_t correlation, const SliceStack& stack);
  /// For a trace without launches: the stack's last slice gets the work that began between its
  /// start and this end. Slices must come in the order of their ends.
  void adopt(const SliceStack& stack, Nanos end);
  /// Hands over the work that no call has launched, and then all work again, in order.
  void finish(Losses& losses);

 private:
  GpuWork workAt(size_t index) const;
  size_t firstWith(int64_t correlation) const;

  const GpuWorkList& work_;
  EventSink& sink_;
  std::vector<bool> isLaunched_;
  std::vector<uint32_t> order_;  ///< indices, by start
  size_t next_ = 0;              ///< follows the work of the latest launch
  size_t nextToAdopt_ = 0;       ///< in `order_`
  /// The number of the outer call, for work that a call inside it launched.
  std::unordered_map<size_t, int64_t> outerCalls_;
  uint64_t beforeLaunch_ = 0;
};

}  // namespace autoprof
