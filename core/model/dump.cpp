#include "model/dump.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <set>
#include <stdexcept>

#include "format/lane_reader.h"
#include "model/replay.h"
#include "support/format.h"
#include "support/text.h"

namespace autoprof {
namespace {

using dump::Record;
using dump::Type;
using Words = std::vector<Word>;

template <class Value>
bool take(std::string_view& bytes, Value& value) {
  if (bytes.size() < sizeof value) return false;
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  bytes.remove_prefix(sizeof value);
  return true;
}

std::optional<Record> takeRecord(std::string_view& bytes) {
  dump::Head head{};
  if (!take(bytes, head)) return std::nullopt;
  const size_t size = size_t{head.textBytes} + head.secondTextBytes;
  if (size > bytes.size()) return std::nullopt;
  const Record record{head.type, head.numbers, bytes.substr(0, head.textBytes),
                      bytes.substr(head.textBytes, head.secondTextBytes)};
  bytes.remove_prefix(size);
  return record;
}

/// The words at a chunk's start that are whole entries. A crashing program may have overwritten it.
size_t soundWords(const Words& words) {
  size_t at = 0;
  while (at < words.size()) {
    const Tag tag = tagOf(words[at]);
    if (tag > kLastTag || (at == 0 && tag != Tag::Context)) break;
    if (tag == Tag::End && subjectOf(words[at]) == 0) break;
    size_t length = hasBody(tag) ? wordsWithBody(0) : 1;
    if (hasBody(tag) && at + length <= words.size()) {
      Body body{};
      std::memcpy(&body, &words[at + 1], sizeof body);
      length = wordsWithBody(size_t{body.textBytes} + body.secondTextBytes);
    }
    if (at + length > words.size()) break;
    at += length;
  }
  return at;
}

void append(Words& words, Entry entry) {
  entry.text = entry.text.substr(0, kLongestText);
  const size_t at = words.size();
  words.resize(at + wordsOf(entry));
  writeEntry(&words[at], entry, 0);
}

struct DumpedLane {
  uint32_t threadId = 0;
  std::map<uint64_t, Words> chunks;
  std::vector<Record> open;  ///< ranges and pushes

  LaneView view() const {
    LaneView views;
    for (const auto& [order, words] : chunks) {
      views.push_back({words.data(), words.data() + words.size()});
    }
    return views;
  }

  /// A push that was made at some depth lies between the range there and the next.
  static uint64_t placeOf(const Record& record) {
    return record.type == Type::OpenRange ? 2 * record.numbers[1]
                                          : 2 * (record.numbers[2] >> 32U) + 1;
  }

  /// Begins, at the dump's start, what is open and older. A thread may have hung there for long.
  void beginOlderRanges(Ticks start) {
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

    Words words;
    append(words, {Tag::Context, 0, start, threadId});
    for (const Record& record : open) {
      const auto subject = static_cast<uint32_t>(record.numbers[2]) & kLargestSubject;
      if (record.type == Type::OpenRange && record.numbers[1] <= leastDepth) {
        append(words, {Tag::Described, subject, 0, 0, record.text});
      } else if (record.type == Type::OpenPush && !pushes.count(record.numbers[1])) {
        append(words, {Tag::Push, subject, record.numbers[1], 0, record.text});
      }
    }
    chunks[0] = std::move(words);
  }
};

/// Notes the ranges that the dump's end cuts on one thread.
class LastRanges final : public EventSink {
 public:
  explicit LastRanges(uint32_t threadId, EventSink& sink, std::string note)
      : threadId_(threadId), sink_(sink), note_(std::move(note)) {}

  void beginTrace(const TraceInfo& info) override { sink_.beginTrace(info); }
  void beginSlice(const SliceStack& stack) override { sink_.beginSlice(stack); }
  void endSlice(const SliceStack& stack, const SliceEnd& end) override {
    const bool isLast = end.cause == SliceEnd::Cause::Cut && stack.back().thread->id == threadId_;
    if (isLast && place_.empty()) place_ = describe(stack);
    sink_.endSlice(stack, end);
  }
  void gpuWork(const SliceStack& stack, const GpuWork& work) override {
    sink_.gpuWork(stack, work);
  }
  void mark(const Thread& thread, const Mark& mark) override { sink_.mark(thread, mark); }
  void flow(const Flow& flow) override { sink_.flow(flow); }
  void counter(std::string_view name, double value, Nanos time) override {
    sink_.counter(name, value, time);
  }
  void endTrace(const std::vector<const Thread*>& threads, const Losses& losses) override {
    Losses told = losses;
    told.notes.insert(told.notes.begin(), note_ + (place_.empty() ? ", in no range" : place_));
    sink_.endTrace(threads, told);
  }

 private:
  static std::string describe(const SliceStack& stack) {
    constexpr size_t kShown = 8;
    std::string text = stack.size() > kShown ? format(", {} ranges deep in ... > ", stack.size())
                                             : std::string(", in ");
    for (size_t i = stack.size() - std::min(stack.size(), kShown); i < stack.size(); ++i) {
      text += stack[i].type->name;
      if (stack[i].type->category == Category::Step) text += format("#{}", stack[i].number);
      if (i + 1 < stack.size()) text += " > ";
    }
    return text;
  }

  uint32_t threadId_;
  EventSink& sink_;
  std::string note_;
  std::string place_;
};

class Dump {
 public:
  explicit Dump(std::string_view records) {
    while (const auto record = takeRecord(records)) {
      if (record->type == Type::Finish) return;
      add(*record);
    }
    losses_.notes.emplace_back("the dump is cut off, and was read as far as it goes");
  }

  void play(EventSink& sink) {
    const TimeBase timeBase = checkedTimeBase();
    info_.title = format("the time before {}", signal_);
    info_.start = timeBase.start();
    info_.end = timeBase.end();

    LogExcerpt excerpt{
        {}, [this](SiteId id) { return siteText(id); }, timeBase, {}, true, info_.stepKind};
    for (auto& [index, lane] : lanes_) {
      std::stable_sort(lane.open.begin(), lane.open.end(), [](const Record& a, const Record& b) {
        return DumpedLane::placeOf(a) < DumpedLane::placeOf(b);
      });
      lane.beginOlderRanges(timeBase.startTicks());
      excerpt.lanes.push_back(lane.view());
    }

    LastRanges lastRanges(signalledThread_, sink,
                          format("{} came to thread {} ({})", signal_,
                                 quote(threadNames_[signalledThread_]), signalledThread_));
    const GpuRecords noGpu;
    Timeline timeline(lastRanges, info_, noGpu);
    replay(excerpt, timeline);
    timeline.finish(losses_, [this](uint32_t thread) { return threadNames_[thread]; });
  }

 private:
  void add(const Record& record) {
    const auto [first, second, third] = record.numbers;
    const std::string text(record.type == Type::Chunk ? "" : record.text);
    switch (record.type) {
      case Type::Process:
        info_.rank = static_cast<int>(first & INT32_MAX);
        info_.worldSize = static_cast<int>(second & INT32_MAX);
        info_.processId = static_cast<int>(third & INT32_MAX);
        info_.host = text;
        info_.worker = record.secondText;
        break;
      case Type::Option:
        info_.options[text] = record.secondText;
        break;
      case Type::Metadata:
        info_.metadata[text] = record.secondText;
        break;
      case Type::Start:
        start_ = {first, static_cast<Nanos>(second), static_cast<Nanos>(third)};
        info_.stepKind = text;
        break;
      case Type::End:
        end_ = {first, static_cast<Nanos>(second), static_cast<Nanos>(third)};
        break;
      case Type::Signal:
        signalledThread_ = static_cast<uint32_t>(first);
        signal_ = text;
        break;
      case Type::Loss:
        losses_.add(text, first);
        break;
      case Type::Site:
        sites_[first] = {record.text, record.secondText, static_cast<uint32_t>(second)};
        break;
      case Type::Thread:
        lanes_[first].threadId = static_cast<uint32_t>(second);
        threadNames_[static_cast<uint32_t>(second)] = text;
        break;
      case Type::OpenRange:
      case Type::OpenPush:
        lanes_[first].open.push_back(record);
        break;
      case Type::Chunk:
        addChunk(lanes_[first].chunks[second], record.text);
        break;
      default:
        break;
    }
  }

  void addChunk(Words& words, std::string_view bytes) {
    words.resize(bytes.size() / sizeof(Word));
    bytes.copy(reinterpret_cast<char*>(words.data()), words.size() * sizeof(Word));
    const size_t sound = soundWords(words);
    losses_.add("chunks_damaged", sound < words.size());
    words.resize(sound);
  }

  SiteText siteText(SiteId id) const {
    const auto found = sites_.find(id);
    return found == sites_.end() ? SiteText{"(unknown)", {}, 0} : found->second;
  }

  TimeBase checkedTimeBase() const {
    constexpr Nanos kLatest = Nanos{1} << 62U;
    constexpr Nanos kLongest = Nanos{1} << 58U;
    const auto isSound = [](const ClockAnchor& anchor) {
      return anchor.monotonic >= 0 && anchor.unixTime > 0 && anchor.unixTime < kLatest;
    };
    if (!isSound(start_) || !isSound(end_) || end_.ticks < start_.ticks ||
        end_.ticks - start_.ticks > kLongest || end_.monotonic < start_.monotonic ||
        end_.monotonic - start_.monotonic > kLongest) {
      throw std::runtime_error("the dump is cut off or damaged before its first event");
    }
    return {start_, end_};
  }

  TraceInfo info_;
  Losses losses_;
  ClockAnchor start_;
  ClockAnchor end_;
  std::string signal_ = "a signal";
  uint32_t signalledThread_ = 0;
  std::map<uint64_t, SiteText> sites_;
  std::map<uint64_t, DumpedLane> lanes_;
  std::map<uint32_t, std::string> threadNames_;
};

}  // namespace

bool looksLikeDump(std::string_view head) {
  return startsWith(head, dump::kMagic);
}

bool tellsOfCrash(std::string_view note) {
  return matchesGlob("SIG* came to thread *", note) && !startsWith(note, "SIGTERM") &&
         !startsWith(note, "SIGINT");
}

void readDump(std::string_view bytes, EventSink& sink) {
  if (!looksLikeDump(bytes)) throw std::runtime_error("it is not a dump of autoprof's");
  bytes.remove_prefix(dump::kMagic.size());
  uint64_t version = 0;
  if (take(bytes, version) && (version == 0 || version > dump::kVersion)) {
    throw std::runtime_error(format(
        "the dump has format version {}, and this autoprof reads up to {}; use a newer autoprof",
        version, dump::kVersion));
  }
  Dump(bytes).play(sink);
}

}  // namespace autoprof
