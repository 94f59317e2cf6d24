#include "log/stack_table.h"

#include <sys/mman.h>

#include <new>

#include "log/arena.h"
#include "log/loss_counts.h"

namespace autoprof {

std::atomic<StackTable*> rangeStacks{nullptr};
std::atomic<StackTable*> nativeStacks{nullptr};

void startStackTable(std::atomic<StackTable*>& table) {
  if (table) return;
  void* memory = mapMemory(sizeof(StackTable));
  if (!memory) throw std::bad_alloc();
  StackTable* none = nullptr;
  if (!table.compare_exchange_strong(none, new (memory) StackTable)) {
    munmap(memory, sizeof(StackTable));
  }
}

StackId StackTable::extend(StackId parent, uint64_t frame) {
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  auto& bucket =
      buckets_[((frame + (uint64_t{parent} << 40U)) * kGoldenRatio >> 32U) % buckets_.size()];
  StackId first = bucket.load(std::memory_order_acquire);
  StackId added = 0;
  do {
    for (StackId id = first; id != 0; id = nodes_[id].nextInBucket) {
      if (nodes_[id].frame == frame && nodes_[id].parent == parent) return id;
    }
    if (added == 0 && lastId_ < nodes_.size()) added = ++lastId_;
    if (added == 0 || added >= nodes_.size()) {
      countLoss(Loss::TooDeep);
      return parent;
    }
    nodes_[added] = {frame, parent, first};
  } while (!bucket.compare_exchange_weak(first, added, std::memory_order_acq_rel));
  return added;
}

}  // namespace autoprof
