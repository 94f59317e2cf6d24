// Takes the place of this folder in a build without CUPTI's headers.
#include <unistd.h>

#include "sources/cuda/cuda.h"
#include "support/log.h"

namespace autoprof {
namespace {

class Explanation final : public Recording {
 public:
  explicit Explanation(const char* gap) : gap_(gap) {}

  void collect(const TimeBase& /*window*/, Collected& out) override {
    sayOnce(out.losses.notes.emplace_back(
        gap_ +
        ": autoprof was built without CUPTI's headers; docs/install.md says how to get them"));
  }

 private:
  std::string gap_;
};

bool hasNvidiaDriver() {
  return access("/dev/nvidiactl", F_OK) == 0;
}

class MissingSource final : public Source {
 public:
  std::unique_ptr<Recording> prepare(const Options& window) override {
    const bool expected =
        window.activities.gpuAskedByName || (window.activities.gpu && hasNvidiaDriver());
    return expected ? std::make_unique<Explanation>("GPU work is not traced") : nullptr;
  }
};

class MissingMemorySource final : public Source {
 public:
  std::unique_ptr<Recording> prepare(const Options& window) override {
    if (!window.activities.mem || !hasNvidiaDriver()) return nullptr;
    return std::make_unique<Explanation>("device memory is not tracked");
  }
};

}  // namespace

std::unique_ptr<Source> makeCuptiSource(const Options& /*process*/) {
  return std::make_unique<MissingSource>();
}

std::unique_ptr<Source> makeDeviceMemorySource() {
  return std::make_unique<MissingMemorySource>();
}

std::unique_ptr<Source> makeProfilerBracket() {
  return std::make_unique<MissingSource>();
}

}  // namespace autoprof
