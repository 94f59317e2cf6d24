#include <utility>

#include "sources/nvtx/nvtx.h"

namespace autoprof::nvtx {
namespace {

bool isWanted(const Options& window) {
  return window.activities.nvtx || !window.nvtxStep.empty() || !window.stepAt.empty();
}

/// Its ranges go straight into their threads' lanes, so a window has nothing to collect.
class NvtxSource final : public Source {
 public:
  explicit NvtxSource(SourceHost& host) : host_(host) {}

  void connect(const Options& window) override {
    if (!isWanted(window)) return;
    const Site* glob = &siteNamed(window.nvtxStep);
    if (std::exchange(stepGlob_, glob) != glob) listenToNvtx(window.nvtxStep, host_);
  }

  std::unique_ptr<Recording> prepare(const Options& /*window*/) override { return nullptr; }

 private:
  SourceHost& host_;
  const Site* stepGlob_ = nullptr;
};

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): the generated list of sources declares it.
std::unique_ptr<Source> makeSource(const Options& window, SourceHost& host) {
  return isWanted(window) ? std::make_unique<NvtxSource>(host) : nullptr;
}

}  // namespace autoprof::nvtx
