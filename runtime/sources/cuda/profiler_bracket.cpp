// cuProfilerStart and cuProfilerStop around windows, for `nsys --capture-range=cudaProfilerApi` and
// `ncu --profile-from-start off`.
#include "sources/cuda/cuda.h"
#include "sources/cuda/libraries.h"

namespace autoprof {
namespace {

using cuda::Driver;

/// Both functions need a current context. A thread without one borrows a primary context that is
/// active already, because retaining any other would create it.
bool callInContext(const Driver& driver, CUresult (*function)()) {
  CUcontext context = nullptr;
  if (driver.ctxGetCurrent(&context) != CUDA_SUCCESS) return false;
  if (context) return function() == CUDA_SUCCESS;

  for (int ordinal = 0, count = driver.deviceCount(); ordinal < count; ++ordinal) {
    CUdevice device = 0;
    unsigned flags = 0;
    int active = 0;
    if (driver.deviceGet(&device, ordinal) != CUDA_SUCCESS ||
        driver.primaryCtxGetState(device, &flags, &active) != CUDA_SUCCESS || !active ||
        driver.primaryCtxRetain(&context, device) != CUDA_SUCCESS) {
      continue;
    }
    bool called = false;
    if (driver.ctxPushCurrent(context) == CUDA_SUCCESS) {
      called = function() == CUDA_SUCCESS;
      driver.ctxPopCurrent(&context);
    }
    driver.primaryCtxRelease(device);
    return called;
  }
  return false;
}

class ProfilerBracket final : public Source {
 public:
  std::unique_ptr<Recording> prepare(const Options& /*window*/) override {
    return std::make_unique<Window>(*this);
  }

  /// A window may open before the program has any context.
  void onStep() override { startIfDue(); }

  void afterForkInChild() override {
    openWindows_ = 0;
    started_ = false;
  }

 private:
  class Window final : public Recording {
   public:
    explicit Window(ProfilerBracket& bracket) : bracket_(bracket) {}

    void open() override {
      ++bracket_.openWindows_;
      bracket_.startIfDue();
    }
    void close() override {
      --bracket_.openWindows_;
      bracket_.stopIfDue();
    }

   private:
    ProfilerBracket& bracket_;
  };

  void startIfDue() {
    if (openWindows_ == 0 || started_) return;
    driver_ = Driver::ifLoaded();
    started_ = driver_ && callInContext(*driver_, driver_->profilerStart);
  }

  void stopIfDue() {
    if (openWindows_ > 0 || !started_) return;
    started_ = false;
    callInContext(*driver_, driver_->profilerStop);
  }

  const Driver* driver_ = nullptr;
  int openWindows_ = 0;
  bool started_ = false;
};

}  // namespace

std::unique_ptr<Source> makeProfilerBracket() {
  return std::make_unique<ProfilerBracket>();
}

}  // namespace autoprof
