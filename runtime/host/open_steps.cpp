#include "host/open_steps.h"

#include <algorithm>
#include <array>
#include <utility>

#include "log/loss_counts.h"
#include "support/mutex.h"

namespace autoprof {
namespace {

std::array<std::atomic<StepSlots*>, size_t{1} << kPageBits> pages;
std::atomic<uint32_t> pageCount{0};

[[gnu::noinline]] StepSlots* addPage(Lane& lane) {
  const CriticalSection section;
  const uint32_t index = pageCount < pages.size() ? pageCount++ : UINT32_MAX;
  if (index >= pages.size()) return nullptr;
  auto* page = new StepSlots;
  page->owner = &lane;
  for (uint32_t slot = 0; slot < page->slots.size(); ++slot) {
    page->slots[slot].nextToken = kStepFlag | index << kSlotBits | slot;
  }
  if (lane.stepSlots) page->next = std::exchange(lane.stepSlots->next, page);
  return pages[index] = lane.stepSlots = page;
}

StepSlots* pageOf(autoprof_token token) {
  return pages[(token % kOneGeneration) >> kSlotBits].load(std::memory_order_acquire);
}

template <class Visit>
void forEachPage(Visit visit) {
  for (size_t index = 0; index < std::min<size_t>(pageCount, pages.size()); ++index) {
    if (StepSlots* page = pages[index]) visit(*page);
  }
}

}  // namespace

OpenStep* takeStepSlot(Lane& lane) {
  if (StepSlots* page = lane.stepSlots) {
    if (OpenStep* slot = page->findFree()) return slot;
    // Steps mostly end in order, so the oldest page is the one to try. Trying all would take a
    // server with many open requests ever longer.
    lane.stepSlots = page->next;
    if (OpenStep* slot = lane.stepSlots->findFree()) return slot;
  }
  StepSlots* page = addPage(lane);
  if (!page) countLoss(Loss::TooDeep);
  return page ? page->findFree() : nullptr;
}

OpenStep* findOpenStep(autoprof_token token) {
  StepSlots* page = pageOf(token);
  if (!isStepToken(token) || !page) return nullptr;
  OpenStep& slot = page->slotFor(token);
  return slot.token.load(std::memory_order_acquire) == token ? &slot : nullptr;
}

bool beganOn(const Lane& lane, autoprof_token token) {
  const StepSlots* page = pageOf(token);
  return page && page->owner == &lane;
}

void forEachOpenStep(const std::function<void(const OpenStep&)>& visit) {
  forEachPage([&](const StepSlots& page) {
    for (const OpenStep& slot : page.slots) {
      if (slot.token != 0) visit(slot);
    }
  });
}

void resetOpenStepsInChild() {
  forEachPage([](StepSlots& page) {
    if (page.owner == threadState.lane) return;
    for (OpenStep& slot : page.slots) slot.token = 0;
  });
}

}  // namespace autoprof
