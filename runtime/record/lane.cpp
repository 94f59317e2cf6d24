#include "record/lane.h"

#include <cstring>

#include "record/chunk_log.h"
#include "record/loss_counts.h"

namespace autoprof {
namespace {

constexpr size_t kContextWords = wordsWithBody(0);

std::string_view withinLimit(std::string_view text) {
  if (text.size() > kLongestText) countLoss(Loss::TextCut);
  return text.substr(0, kLongestText);
}

Word* write(Word* at, const Entry& entry, Ticks offset) {
  at[0] = packHead(entry.tag, entry.subject, offset);
  if (!hasBody(entry.tag)) return at + 1;
  const Body body{entry.value, entry.extra, static_cast<uint16_t>(entry.text.size()),
                  static_cast<uint16_t>(entry.secondText.size())};
  std::memcpy(at + 1, &body, sizeof body);
  char* text = reinterpret_cast<char*>(at + 1) + sizeof body;
  text += entry.text.copy(text, body.textBytes);
  entry.secondText.copy(text, body.secondTextBytes);
  return at + wordsWithBody(size_t{body.textBytes} + body.secondTextBytes);
}

}  // namespace

__thread ThreadState threadState __attribute__((tls_model("initial-exec")));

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
  Entry kept = entry;
  kept.text = withinLimit(entry.text);
  kept.secondText = withinLimit(entry.secondText);
  const size_t words =
      hasBody(kept.tag) ? wordsWithBody(kept.text.size() + kept.secondText.size()) : 1;
  if (!makeRoom(kContextWords + words, priority)) {
    countLoss(Loss::BufferFull);
    return false;
  }

  Word* at = cursor.load(std::memory_order_relaxed);
  const Ticks time = now();
  if (needsContext || time - base > kLargestOffset) {
    base = time;
    at = write(at, {Tag::Context, depth, base, threadId}, 0);
    needsContext = false;
  }
  cursor.store(write(at, kept, time - base), std::memory_order_release);
  fastLimit = cycleCounterIsSafe && chunkPriority == Priority::Range ? limit : nullptr;
  return true;
}

}  // namespace autoprof
