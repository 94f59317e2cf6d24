#include "read/input.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "support/text.h"

namespace autoprof {
namespace {

constexpr size_t kBufferSize = size_t{128} * 1024;
constexpr size_t kLongestGzipHeader = 8192;

[[noreturn]] void fail(const std::string& path) {
  const int error = errno;
  throw std::system_error(error, std::generic_category(), "cannot read " + printable(path));
}

uint64_t sizeOf(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
}

}  // namespace

Input::Input(const std::string& path)
    : path_(path), progress_(path, sizeOf(path)), buffer_(kBufferSize) {
  file_.reset(std::fopen(path.c_str(), "rbe"));
  if (!file_) fail(path);
  refill();
  if (startsWith(unread_, kGzipMagic)) member_.emplace();
}

Input::Input(const std::string& path, std::string_view bytes)
    : path_(path), progress_(path, bytes.size()), unread_(bytes) {
  if (startsWith(unread_, kGzipMagic)) member_.emplace();
}

bool Input::isPlainFile() const {
  return file_ && !member_ && sizeOf(path_) > 0;
}

void Input::refill() {
  if (!file_) return;
  const size_t kept = unread_.size();
  if (kept > 0) std::memmove(buffer_.data(), unread_.data(), kept);
  const size_t count = std::fread(buffer_.data() + kept, 1, buffer_.size() - kept, file_.get());
  if (std::ferror(file_.get())) fail(path_);
  unread_ = {buffer_.data(), kept + count};
  position_ += count;
  progress_.reach(position_);
}

size_t Input::readSome(char* output, size_t room) {
  if (unread_.empty()) refill();
  const bool hadInput = !unread_.empty();
  if (!member_) {
    const size_t count = unread_.copy(output, room);
    unread_.remove_prefix(count);
    hasEnded_ = !hadInput;
    return count;
  }
  const size_t count = member_->decompress(unread_, output, room);
  if (member_->state() == Gunzip::State::Ended) {
    startNextMember();
  } else if (member_->state() == Gunzip::State::Damaged) {
    damage_ = "has damaged gzip data";
  } else if (!hadInput && count == 0) {
    damage_ = "is cut off";
  }
  hasEnded_ |= !damage_.empty();
  return count;
}

void Input::startNextMember() {
  // ISA-L 2.30 loses its place in a header that comes in two parts.
  if (unread_.size() < kLongestGzipHeader) refill();
  if (startsWith(unread_, kGzipMagic)) {
    member_.emplace();
    return;
  }
  hasEnded_ = true;
  // Like gzip, take zeros for padding.
  if (unread_.find_first_not_of('\0') != std::string_view::npos) damage_ = "has damaged gzip data";
}

size_t Input::read(char* output, size_t room) {
  size_t count = peeked_.copy(output, room);
  peeked_.erase(0, count);
  while (count < room && !hasEnded_) count += readSome(output + count, room - count);
  return count;
}

std::string_view Input::peek(size_t size) {
  std::string head(std::max(size, peeked_.size()), '\0');
  head.resize(read(head.data(), head.size()));
  peeked_ = std::move(head);
  return std::string_view(peeked_).substr(0, size);
}

}  // namespace autoprof
