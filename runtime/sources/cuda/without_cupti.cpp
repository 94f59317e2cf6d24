// Takes the place of this folder in a build without CUPTI's headers.
#include <unistd.h>

#include "sources/cuda/cuda.h"
#include "support/log.h"

namespace autoprof {
namespace {

class Explanation final : public Recording {
 public:
  explicit Explanation(std::vector<std::string> gaps) : gaps_(std::move(gaps)) {}

  void collect(const TimeBase& /*window*/, Collected& out) override {
    for (const std::string& gap : gaps_) {
      sayOnce(out.losses.notes.emplace_back(
          gap +
          ": autoprof was built without CUPTI's headers; docs/install.md says how to get them"));
    }
  }

 private:
  std::vector<std::string> gaps_;
};

bool hasNvidiaDriver() {
  return access("/dev/nvidiactl", F_OK) == 0;
}

class MissingSource final : public Source {
 public:
  std::unique_ptr<Recording> prepare(const Options& window) override {
    const Activities& wanted = window.activities;
    std::vector<std::string> gaps;
    if (wanted.gpuAskedByName || (wanted.gpu && hasNvidiaDriver())) {
      gaps.emplace_back("GPU work is not traced");
    }
    if (wanted.mem && hasNvidiaDriver()) gaps.emplace_back("device memory is not tracked");
    return gaps.empty() ? nullptr : std::make_unique<Explanation>(std::move(gaps));
  }
};

}  // namespace

namespace cuda {

// NOLINTNEXTLINE(misc-use-internal-linkage): the generated list of sources declares it.
std::unique_ptr<Source> makeSource(const Options& /*window*/, SourceHost& /*host*/) {
  return std::make_unique<MissingSource>();
}

}  // namespace cuda

std::unique_ptr<Source> makeProfilerBracket() {
  return std::make_unique<MissingSource>();
}

}  // namespace autoprof
