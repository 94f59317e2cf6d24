// Takes the place of this folder in a build without CUPTI's headers.
#include <unistd.h>

#include "sources/cuda/cuda.h"
#include "support/log.h"

namespace autoprof {
namespace {

class Explanation final : public Recording {
 public:
  void collect(const TimeBase& /*window*/, Collected& out) override {
    sayOnce(out.losses.notes.emplace_back(
        "GPU work is not traced: autoprof was built without CUPTI's headers; docs/install.md says "
        "how to get them"));
  }
};

class MissingSource final : public Source {
 public:
  std::unique_ptr<Recording> prepare(const Options& window) override {
    // NVIDIA's kernel driver makes this file.
    const bool expected = window.activities.gpuAskedByName ||
                          (window.activities.gpu && access("/dev/nvidiactl", F_OK) == 0);
    return expected ? std::make_unique<Explanation>() : nullptr;
  }
};

}  // namespace

std::unique_ptr<Source> makeCuptiSource(const Options& /*process*/) {
  return std::make_unique<MissingSource>();
}

std::unique_ptr<Source> makeProfilerBracket() {
  return std::make_unique<MissingSource>();
}

}  // namespace autoprof
