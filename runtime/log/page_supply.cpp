#include "log/page_supply.h"

#include <atomic>
#include <cstdint>
#include <ctime>

#include "log/arena.h"
#include "log/scope.h"
#include "system/futex.h"
#include "system/threads.h"

namespace autoprof {
namespace {

// The thread has the lowest priority and may starve at any point, so it shares no lock.

struct ReadyPage {
  ReadyPage* next;
};

std::atomic<ReadyPage*> readyPages{nullptr};
std::atomic<uint32_t> mappedCount{0};
Futex wantedCount{0};
std::atomic<bool> isRunning{false};

bool prepareOnePage() {
  constexpr size_t kSmallPageBytes = 4096;
  auto* bytes = static_cast<char*>(mapHugePage());
  if (!bytes) return false;
  ++mappedCount;
  // Every part, in case the kernel has no huge page to give.
  for (size_t offset = 0; offset < kHugePageBytes; offset += kSmallPageBytes) bytes[offset] = 0;
  auto* page = new (bytes) ReadyPage{readyPages.load()};
  while (!readyPages.compare_exchange_weak(page->next, page)) {
  }
  return true;
}

void supplyPages() {
  muteThisThread();
  const timespec second{1, 0};
  for (bool goOn = true; goOn;) {
    const uint32_t wanted = wantedCount;
    goOn = mappedCount < wanted ? prepareOnePage() : waitOn(wantedCount, wanted, &second);
  }
  isRunning = false;
}

}  // namespace

void startPageSupply() {
  if (isRunning.exchange(true)) return;
  // Without it, recording threads touch their own pages.
  if (!startBackgroundThread("autoprof-pages", Urgency::Idle, supplyPages)) isRunning = false;
}

void wantPages(size_t total) {
  if (total == wantedCount.load(std::memory_order_relaxed)) return;
  wantedCount = static_cast<uint32_t>(total);
  if (total > mappedCount) wakeAll(wantedCount);
}

void* takePage() {
  ReadyPage* page = readyPages.load();
  while (page && !readyPages.compare_exchange_weak(page, page->next)) {
  }
  if (page) return page;
  ++mappedCount;
  return mapHugePage();
}

void resetPageSupplyInChild() {
  isRunning = false;
}

}  // namespace autoprof
