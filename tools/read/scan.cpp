#include "read/scan.h"

#include <stdexcept>

#include "read/json_stream.h"
#include "read/other_formats.h"
#include "support/format.h"
#include "support/text.h"

namespace autoprof {
namespace {

constexpr std::string_view kWayOut =
    "give a trace from autoprof or PyTorch (*.pt.trace.json, plain or gzip'd), or its folder";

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
  if (const std::string other = otherFormat(input.peek(kFormatHeadSize), input.path());
      !other.empty()) {
    throw std::runtime_error(printable(input.path()) + ' ' + other);
  }
  Losses losses = Scanner(input, visitEvent, visitMember).scan();
  input.clearProgress();
  return losses;
}

}  // namespace autoprof
