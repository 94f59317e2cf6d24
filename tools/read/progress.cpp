#include "read/progress.h"

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <mutex>

#include "support/format.h"
#include "support/log.h"
#include "support/text.h"

namespace autoprof {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto kFirstWait = std::chrono::milliseconds(500);
constexpr auto kInterval = std::chrono::milliseconds(100);
constexpr std::string_view kClearLine = "\r\x1b[K";

/// From the first read on, so that many short reads count as a long one.
bool isDue() {
  static std::mutex mutex;
  static Clock::time_point next = Clock::now() + kFirstWait;
  const std::lock_guard lock(mutex);
  if (Clock::now() < next) return false;
  next = Clock::now() + kInterval;
  return true;
}

}  // namespace

Progress::Progress(const std::string& path, uint64_t size)
    : name_(printable(std::filesystem::path(path).filename().native())), size_(size) {}

void Progress::reach(uint64_t position) {
  if (!isDue()) return;
  const auto width = static_cast<size_t>(terminalWidth());
  if (width == 0) return;
  const std::string amount = size_ > 0 ? format("{}%", std::min(position, size_) * 100 / size_)
                                       : format("{} MiB", position >> 20U);
  // A line that wraps could not be cleared.
  const std::string line = format("autoprof: read {} of {}", amount, name_).substr(0, width - 1);
  printText(std::string(kClearLine) + line);
  isShown_ = true;
}

void Progress::clear() {
  if (isShown_) printText(kClearLine);
  isShown_ = false;
}

}  // namespace autoprof
