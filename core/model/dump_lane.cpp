#include "model/dump_lane.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "format/lane_reader.h"

namespace autoprof {
namespace {

using dump::Section;
using dump::Type;

/// The words at a chunk's start that are whole entries. A crashing program may have overwritten it.
size_t soundWords(const std::vector<Word>& words) {
  size_t at = 0;
  if (words.empty() || tagOf(words[0]) != Tag::Context) return 0;
  while (at < words.size()) {
    const Tag tag = tagOf(words[at]);
    if (!hasBody(tag)) {
      if (subjectOf(words[at]) == 0) break;
      ++at;
      continue;
    }
    if (tag > kLastTag || at + wordsWithBody(0) > words.size()) break;
    Body body{};
    std::memcpy(&body, &words[at + 1], sizeof body);
    const size_t length = wordsWithBody(size_t{body.textBytes} + body.secondTextBytes);
    if (at + length > words.size()) break;
    at += length;
  }
  return at;
}

void append(std::vector<Word>& words, Entry entry) {
  entry.text = entry.text.substr(0, kLongestText);
  const size_t at = words.size();
  words.resize(at + wordsOf(entry));
  writeEntry(&words[at], entry, 0);
}

/// A push that was made at some depth lies between the range there and the next.
uint64_t placeOf(const Section& open) {
  return open.type == Type::OpenRange ? 2 * open.numbers[1] : 2 * (open.numbers[2] >> 32U) + 1;
}

}  // namespace

bool DumpLane::addChunk(const Section& section, Words words) {
  const bool isRecords = section.type == Type::Records;
  if (chunks_.empty()) holdsRecords_ = isRecords;
  if (isRecords != holdsRecords_) return false;
  // Records are checked as they are walked.
  const size_t size = words.size();
  if (!isRecords) words.resize(soundWords(words));
  return (chunks_[section.numbers[1]] = std::move(words)).size() == size;
}

void DumpLane::stopAtFirstGap() {
  const auto isGap = [](const auto& a, const auto& b) { return a.first + 1 != b.first; };
  const auto last = std::adjacent_find(chunks_.begin(), chunks_.end(), isGap);
  if (!holdsRecords_ && last != chunks_.end()) chunks_.erase(std::next(last), chunks_.end());
}

void DumpLane::beginOlderRanges(Ticks start) {
  if (holdsRecords_ || open_.empty()) return;
  uint32_t leastDepth = UINT32_MAX;
  std::set<uint64_t> pushes;
  const LaneView views = view();
  for (LaneReader reader(views); reader.advance();) {
    const Entry& entry = reader.entry();
    if (reader.time() < start) continue;
    if (entry.tag == Tag::Begin || entry.tag == Tag::Described) {
      leastDepth = std::min(leastDepth, reader.depth() - 1);
    }
    if (entry.tag == Tag::End) leastDepth = std::min(leastDepth, entry.subject - 1);
    if (entry.tag == Tag::Push) pushes.insert(entry.value);
  }

  std::stable_sort(open_.begin(), open_.end(),
                   [](const Section& a, const Section& b) { return placeOf(a) < placeOf(b); });
  Words words;
  append(words, {Tag::Context, 0, start, threadId_});
  for (const Section& range : open_) {
    const auto subject = static_cast<uint32_t>(range.numbers[2]) & kLargestSubject;
    if (range.type == Type::OpenRange && range.numbers[1] <= leastDepth) {
      append(words, {Tag::Described, subject, 0, 0, range.text});
    } else if (range.type == Type::OpenPush && !pushes.count(range.numbers[1])) {
      append(words, {Tag::Push, subject, range.numbers[1], 0, range.text});
    }
  }
  chunks_[0] = std::move(words);
}

LaneView DumpLane::view() const {
  LaneView views;
  for (const auto& [order, words] : chunks_)
    views.push_back({words.data(), words.data() + words.size()});
  return views;
}

}  // namespace autoprof
