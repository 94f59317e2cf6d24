#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "live/target.h"
#include "options/options.h"

namespace autoprof {

struct CaptureWish {
  int64_t steps = 0;  ///< 0 for a capture by time
  std::chrono::milliseconds duration{};
  std::chrono::milliseconds timeout{};
  std::string kind;  ///< empty for the one that the job is busiest with
  OptionTexts options;
  std::string dir;
};

/// What came from one target.
struct Captured {
  control::Status status;  ///< at the end
  std::vector<std::string> paths;
  std::string problem;  ///< empty if the capture is whole
};

/// Captures all targets at once, over the same step numbers, into one new folder.
/// Throws std::runtime_error if any cannot start.
std::vector<Captured> capture(const std::vector<Target>& targets, CaptureWish wish);

}  // namespace autoprof
