#include "log/lane.h"

#include "log/chunk_log.h"
#include "log/loss_counts.h"

namespace autoprof {
namespace {

constexpr size_t kContextWords = wordsWithBody(0);

std::string_view withinLimit(std::string_view text) {
  if (text.size() > kLongestText) countLoss(Loss::TextCut);
  return text.substr(0, kLongestText);
}

}  // namespace

__thread ThreadState threadState __attribute__((tls_model("initial-exec")));

std::atomic<void (*)()> beforeNextEntry{nullptr};

bool Lane::makeRoom(size_t words, Priority priority) {
  // Memory that was granted for ends must not fill up with begins, or the cap would not hold.
  if (priority < chunkPriority) {
    if (!logHasRoom(priority)) return false;
    chunkPriority = priority;
  }
  if (static_cast<size_t>(limit - cursor.load(std::memory_order_relaxed)) >= words) return true;
  return logHasRoom(priority) && renewChunk(*this, priority);
}

bool Lane::append(const Entry& entry, Priority priority) {
  if (beforeNextEntry.load(std::memory_order_relaxed)) {
    if (const auto action = beforeNextEntry.exchange(nullptr)) action();
  }
  Entry kept = entry;
  kept.text = withinLimit(entry.text);
  kept.secondText = withinLimit(entry.secondText);
  if (!makeRoom(kContextWords + wordsOf(kept), priority)) {
    countLoss(Loss::BufferFull);
    return false;
  }

  Word* at = cursor.load(std::memory_order_relaxed);
  // A fresh chunk's page fault must not fall inside the range that begins here.
  *static_cast<volatile Word*>(at) = 0;
  const Ticks time = now();
  if (needsContext || time - base > kLargestOffset) {
    base = time;
    at = writeEntry(at, {Tag::Context, depth, base, threadId}, 0);
    needsContext = false;
  }
  cursor.store(writeEntry(at, kept, time - base), std::memory_order_release);
  fastLimit = cycleCounterIsSafe && chunkPriority == Priority::Range ? limit : nullptr;
  return true;
}

}  // namespace autoprof
