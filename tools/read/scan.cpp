#include "read/scan.h"

#include <stdexcept>

#include "read/json_stream.h"
#include "support/format.h"
#include "support/text.h"

namespace autoprof {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kWayOut =
    "give a trace from autoprof or PyTorch (*.pt.trace.json, plain or gzip'd), or its folder";

/// What a file that starts like this is, and what to do; empty if it may be a trace.
std::string otherFormat(std::string_view head) {
  constexpr std::string_view kUtf16 = "is in UTF-16; convert it with `iconv -f UTF-16 -t UTF-8`";
  constexpr std::string_view kSnapshot =
      "is a Python pickle, such as a memory snapshot; open that at https://pytorch.org/memory_viz, "
      "and give autoprof the *.pt.trace.json.gz beside it";
  constexpr std::pair<std::string_view, std::string_view> kFormats[] = {
      {"NVIDIA Tegra Profiler Report",
       "is an Nsight Systems report; open it with nsys-ui or `nsys stats`, or run the program "
       "without nsys to get a trace"},
      {"NVR\0"sv, "is an Nsight Compute report; open it with ncu-ui"},
      {"SQLite format 3",
       "is an SQLite database, such as nsys or rocprof exports; run the program without that tool "
       "to get a trace"},
      {R"({"rocprofiler-sdk-tool")",
       "is a result of rocprofv3, which is no Chrome trace; record with PyTorch's profiler"},
      {"\x80\x02", kSnapshot},
      {"\x80\x03", kSnapshot},
      {"\x80\x04", kSnapshot},
      {"\x80\x05", kSnapshot},
      {"\xFF\xFE", kUtf16},
      {"\xFE\xFF", kUtf16},
      {kGzipMagic, "is gzip'd twice; unpack it once with gunzip"},
      {"PK\x03\x04", "is a zip archive; unpack it first"},
      {"\x28\xB5\x2F\xFD", "is compressed with zstd; unpack it first"},
      {"\xFD\x37zXZ", "is compressed with xz; unpack it first"},
      {"BZh", "is compressed with bzip2; unpack it first"},
      {"version https://git-lfs", "is a Git LFS pointer; get the file with `git lfs pull`"},
  };
  for (const auto& [magic, meaning] : kFormats) {
    if (startsWith(head, magic)) return std::string(meaning);
  }
  constexpr size_t kTarMagicAt = 257;
  if (head.size() > kTarMagicAt && head.substr(kTarMagicAt, 5) == "ustar" &&
      head.find('\0') < kTarMagicAt) {
    return "is a tar archive; unpack it first";
  }
  return {};
}

class Scanner {
 public:
  Scanner(Input& input, const EventVisitor& visitEvent, const MemberVisitor& visitMember)
      : input_(input), json_(input), visitEvent_(visitEvent), visitMember_(visitMember) {}

  Losses scan() {
    if (json_.peek() == JsonStream::kEnd) {
      refuse(input_.damage().empty() ? "is empty" : input_.damage());
    }
    const bool isArray = json_.take('[');
    if (!isArray && !json_.take('{')) refuse("is not JSON");
    const bool isWhole = isArray ? scanEvents() : scanMembers();
    const std::string fault = findFault(isWhole);
    if (eventCount_ == 0 && !fault.empty()) refuse(fault + ", and has no events before that");
    if (!hasEventArray_ && !isArray)
      refuse(R"(is JSON, but no trace: it has no "traceEvents" array)");
    if (eventCount_ == 0 && (isArray || losses_.counts.count(kUnreadable))) refuseItems();

    if (!fault.empty()) {
      losses_.add("file_damaged");
      losses_.notes.push_back(format("{} {}, and was read as far as event {}",
                                     printable(input_.path()), fault, eventCount_));
    }
    if (const auto bad = losses_.counts.find(kUnreadable); bad != losses_.counts.end()) {
      losses_.notes.push_back(
          format("{} has entries that are no events, and they were left out: {} in all, the first "
                 "at byte {}",
                 printable(input_.path()), bad->second, firstUnreadableAt_));
    }
    return losses_;
  }

 private:
  static constexpr const char* kUnreadable = "events_unreadable";
  static constexpr uint64_t kMostItemsBeforeAnEvent = 1000;

  [[noreturn]] void refuse(std::string_view fault) const {
    throw std::runtime_error(format("{} {}; {}", printable(input_.path()), fault, kWayOut));
  }
  [[noreturn]] void refuseItems() const {
    refuse(R"(is JSON, but no trace: its array has no events, which are objects with a "ph")");
  }

  /// Empty if there is none.
  std::string findFault(bool isWhole) {
    const bool isAtEnd = json_.peek() == JsonStream::kEnd;
    if (!input_.damage().empty() && isAtEnd) return std::string(input_.damage());
    if (isAtEnd) return isWhole ? "" : "is cut off";
    return format(
        isWhole ? "goes on after its JSON ends, at byte {}" : "is not JSON from byte {} on",
        json_.position());
  }

  /// These two return whether they reached the closing bracket.
  bool scanEvents() {
    while (!json_.take(']')) {
      const uint64_t position = json_.position();
      const Json* event = json_.value();
      if (!event && json_.peek() == JsonStream::kEnd) return false;
      if (event && !(*event)["ph"].text.empty()) {
        ++eventCount_;
        visitEvent_(*event);
      } else if (!event || event->kind != Json::Kind::Object || event->size > 1) {
        // Some writers end the array with `{}`, to have something after the last comma.
        const uint64_t count = ++losses_.counts[kUnreadable];
        if (count == 1) firstUnreadableAt_ = position;
        if (eventCount_ == 0 && count > kMostItemsBeforeAnEvent) refuseItems();
      }
      if (!json_.take(',')) return json_.take(']');
    }
    return true;
  }

  bool scanMembers() {
    while (!json_.take('}')) {
      const Json* name = json_.peek() == '"' ? json_.value() : nullptr;
      if (!name) return false;
      const std::string key(name->text);
      if (!json_.take(':')) return false;
      if (key == "traceEvents" && json_.take('[')) {
        hasEventArray_ = true;
        if (!scanEvents()) return false;
      } else if (const Json* value = json_.value()) {
        visitMember_(key, *value);
      } else if (json_.peek() != JsonStream::kEnd) {
        losses_.notes.push_back(format("{} has a member {} that is not JSON; it was left out",
                                       printable(input_.path()), quote(key)));
      }
      if (!json_.take(',')) return json_.take('}');
    }
    return true;
  }

  Input& input_;
  JsonStream json_;
  const EventVisitor& visitEvent_;
  const MemberVisitor& visitMember_;
  Losses losses_;
  uint64_t eventCount_ = 0;
  uint64_t firstUnreadableAt_ = 0;
  bool hasEventArray_ = false;
};

}  // namespace

Losses scanTrace(Input& input, const EventVisitor& visitEvent, const MemberVisitor& visitMember) {
  constexpr size_t kHeadSize = 512;
  if (const std::string other = otherFormat(input.peek(kHeadSize)); !other.empty()) {
    throw std::runtime_error(printable(input.path()) + ' ' + other);
  }
  Losses losses = Scanner(input, visitEvent, visitMember).scan();
  input.clearProgress();
  return losses;
}

}  // namespace autoprof
