#include "read/json_stream.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>

#include "read/json_repair.h"
#include "support/format.h"
#include "support/text.h"
#include "support/text_file.h"

// Its loops read up to 15 bytes past the end of the text.
#ifdef __SSE2__
#define RAPIDJSON_SSE2
#endif
#include <rapidjson/reader.h>

namespace autoprof {
namespace {

constexpr size_t kPadding = 32;
// The window grows with what has been read, so a small file costs little.
constexpr size_t kFirstWindow = 512;
constexpr size_t kWindow = size_t{256} * 1024;
// With this share of the window ahead, nearly every value is whole at the first try.
constexpr size_t kLookAheadShare = 16;
constexpr size_t kLongestRawName = size_t{64} * 1024;

}  // namespace

class JsonStream::Parser : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Parser> {
 public:
  /// Returns the length of the value that the text starts with, or 0 if it is not JSON.
  size_t parse(char* text) {
    constexpr unsigned kFlags = rapidjson::kParseInsituFlag | rapidjson::kParseStopWhenDoneFlag |
                                rapidjson::kParseNumbersAsStringsFlag |
                                rapidjson::kParseTrailingCommasFlag;
    nodes_.clear();
    depth_ = 0;
    key_ = {};
    rapidjson::InsituStringStream stream(text);
    return reader_.Parse<kFlags>(stream, *this) ? stream.Tell() : 0;
  }
  const Json* root() const { return nodes_.data(); }
  bool isTooDeep() const { return depth_ == kDeepestNesting + 1; }
  bool isTooLarge() const { return nodes_.size() > kMostNodes; }

  // RapidJSON calls these.
  // NOLINTBEGIN(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)
  bool Null() { return add(Json::Kind::Null, {}); }
  bool Bool(bool value) { return add(Json::Kind::Boolean, value ? "true" : "false"); }
  bool RawNumber(const char* text, size_t size, bool /*copy*/) {
    return add(Json::Kind::Number, {text, size});
  }
  bool String(const char* text, size_t size, bool /*copy*/) {
    return add(Json::Kind::String, {text, size});
  }
  bool Key(const char* text, size_t size, bool /*copy*/) {
    key_ = {text, size};
    return true;
  }
  bool StartObject() { return open(Json::Kind::Object); }
  bool StartArray() { return open(Json::Kind::Array); }
  bool EndObject(size_t /*count*/) { return close(); }
  bool EndArray(size_t /*count*/) { return close(); }
  // NOLINTEND(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)

 private:
  bool add(Json::Kind kind, std::string_view text) {
    Json& node = nodes_.emplace_back();
    node.key = key_;
    node.text = text;
    node.kind = kind;
    key_ = {};
    return !isTooLarge();
  }
  bool open(Json::Kind kind) {
    open_[depth_++] = nodes_.size();
    return add(kind, {}) && !isTooDeep();
  }
  bool close() {
    const size_t first = open_[--depth_];
    nodes_[first].size = static_cast<uint32_t>(nodes_.size() - first);
    return true;
  }

  rapidjson::Reader reader_;
  std::vector<Json> nodes_;
  std::array<size_t, kDeepestNesting + 1> open_{};
  size_t depth_ = 0;
  std::string_view key_;
};

JsonStream::JsonStream(Input& input) : input_(input), parser_(std::make_unique<Parser>()) {
  refill();
  next_ = end_ - withoutByteOrderMark({text_.data(), end_}).size();
}

JsonStream::~JsonStream() = default;

/// Returns whether there was more.
bool JsonStream::refill() {
  if (hasEnded_) return false;
  const size_t kept = end_ - next_;
  const size_t room = std::max(std::clamp<size_t>(position(), kFirstWindow, kWindow), kept);
  if (text_.size() < kept + room + kPadding) {
    text_.resize(kept + room + kPadding);
    scratch_.resize(text_.size());
  }
  std::memmove(text_.data(), text_.data() + next_, kept);
  size_t count = input_.read(text_.data() + kept, room);
  // After a crash, a file system may give zeros for what was never written.
  constexpr std::string_view kZeros("\0\0\0\0\0\0\0\0", 8);
  count = std::min(count, std::string_view(text_.data() + kept, count).find(kZeros));
  hasEnded_ = count < room;
  discarded_ += next_;
  next_ = 0;
  end_ = kept + count;
  text_[end_] = '\0';
  std::memcpy(scratch_.data(), text_.data(), end_ + 1);
  return count > 0;
}

int JsonStream::peek() {
  do {
    for (; next_ < end_; ++next_) {
      const char c = text_[next_];
      if (c != ' ' && c != '\n' && c != '\r' && c != '\t') return static_cast<unsigned char>(c);
    }
  } while (refill());
  return kEnd;
}

bool JsonStream::take(char wanted) {
  const bool found = peek() == wanted;
  next_ += found;
  return found;
}

const Json* JsonStream::value() {
  if (peek() == kEnd) return nullptr;
  if (end_ - next_ < std::min(end_, kWindow) / kLookAheadShare) refill();
  const size_t length = parser_->parse(scratch_.data() + next_);
  if (length == 0 || next_ + length == end_ || length > kLargestValue) return repairedValue();
  next_ += length;
  return parser_->root();
}

/// For a value that is not strict JSON, or reaches the end of the text that is at hand.
const Json* JsonStream::repairedValue() {
  const auto refuse = [&](const std::string& fault) {
    return std::runtime_error(
        format("{} is no trace that autoprof can read: the value at byte {} {}",
               printable(input_.path()), position(), fault));
  };
  const auto checkNodes = [&] {
    if (parser_->isTooDeep()) {
      throw refuse(format("is nested deeper than the limit of {} levels", kDeepestNesting));
    }
    if (parser_->isTooLarge())
      throw refuse(format("has more parts than the limit of {}", kMostNodes));
  };
  size_t length = 0;
  const auto parses = [&](StrayQuotes quotes) {
    length = repairJsonValue({text_.data() + next_, end_ - next_}, quotes, repaired_);
    if (length == 0 || length > kLargestValue) return false;
    repaired_.append(kPadding, '\0');
    const bool isJson = parser_->parse(repaired_.data()) > 0;
    checkNodes();
    return isJson;
  };
  checkNodes();
  size_t guessed = 0;
  do {
    bool isJson = parses(StrayQuotes::AreText);
    guessed = length;
    isJson = isJson || parses(StrayQuotes::AreTextInName);
    if (isJson) {
      next_ += length;
      return parser_->root();
    }
    if ((guessed > 0 ? guessed : end_ - next_) > kLargestValue) {
      throw refuse(format("is larger than the limit of {} MiB", kLargestValue >> 20U));
    }
    // A name that is cut by the end of the text at hand may look like a whole value.
  } while ((guessed == 0 || end_ - next_ < kLongestRawName) && refill());

  if (guessed == 0) guessed = end_ - next_;
  // The guess about quotes may have run into the values that follow.
  const size_t strict =
      repairJsonValue({text_.data() + next_, guessed}, StrayQuotes::End, repaired_);
  next_ += strict > 0 ? strict : guessed;
  return nullptr;
}

}  // namespace autoprof
