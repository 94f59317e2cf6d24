// cuProfilerStart and cuProfilerStop around windows, for `nsys --capture-range=cudaProfilerApi` and
// `ncu --profile-from-start off`.
#include <atomic>
#include <cstdlib>
#include <utility>

#include "sources/cuda/cuda.h"
#include "sources/cuda/libraries.h"

namespace autoprof {
namespace {

using cuda::Driver;

/// Holds a device's primary context if that is active already. Retaining any other would create it.
class BorrowedContext {
 public:
  BorrowedContext(const Driver& driver, int ordinal) : driver_(driver) {
    unsigned flags = 0;
    int active = 0;
    if (driver.deviceGet(&device_, ordinal) != CUDA_SUCCESS ||
        driver.primaryCtxGetState(device_, &flags, &active) != CUDA_SUCCESS || !active ||
        driver.primaryCtxRetain(&context_, device_) != CUDA_SUCCESS) {
      context_ = nullptr;
    }
  }
  BorrowedContext(const BorrowedContext&) = delete;
  BorrowedContext& operator=(const BorrowedContext&) = delete;
  ~BorrowedContext() {
    if (context_) driver_.primaryCtxRelease(device_);
  }

  CUcontext get() const { return context_; }

  bool call(CUresult (*function)()) const {
    if (!context_ || driver_.ctxPushCurrent(context_) != CUDA_SUCCESS) return false;
    const bool succeeded = function() == CUDA_SUCCESS;
    CUcontext popped = nullptr;
    driver_.ctxPopCurrent(&popped);
    return succeeded;
  }

 private:
  const Driver& driver_;
  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
};

/// The profiler runs in a context: the primary one of the device with this ordinal, or one of
/// these.
constexpr int kStopped = -1;
constexpr int kProgramsOwnContext = -2;
std::atomic<int> startedIn{kStopped};

int startProfiler(const Driver& driver) {
  CUcontext current = nullptr;
  if (driver.ctxGetCurrent(&current) != CUDA_SUCCESS) return kStopped;
  for (int ordinal = 0, count = driver.deviceCount(); ordinal < count; ++ordinal) {
    const BorrowedContext primary(driver, ordinal);
    if ((!current || current == primary.get()) && primary.call(driver.profilerStart))
      return ordinal;
  }
  return current && driver.profilerStart() == CUDA_SUCCESS ? kProgramsOwnContext : kStopped;
}

void stopProfiler() {
  const int place = startedIn.exchange(kStopped);
  if (place == kStopped) return;
  const Driver& driver = *Driver::known();
  if (place == kProgramsOwnContext || !BorrowedContext(driver, place).call(driver.profilerStop)) {
    driver.profilerStop();
  }
}

class ProfilerBracket final : public Source {
 public:
  /// Under an outside tool nothing tells when the program loads the driver, and a step may not ask.
  void loadLibraries(const Options& /*window*/) override {
    if (!hasLoaded_.exchange(true)) Driver::load();
  }

  std::unique_ptr<Recording> prepare(const Options& /*window*/) override {
    return std::make_unique<Window>(*this);
  }

  /// A window may open before the program has any context.
  void onStep() override { startIfDue(); }

  void afterForkInChild() override {
    openWindows_ = 0;
    startedIn = kStopped;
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
      if (--bracket_.openWindows_ == 0) stopProfiler();
    }

   private:
    ProfilerBracket& bracket_;
  };

  void startIfDue() {
    if (openWindows_ == 0 || startedIn != kStopped) return;
    if (const Driver* driver = Driver::known()) startedIn = startProfiler(*driver);
    // The runtime's own exit handler may come after the driver has shut down.
    if (startedIn != kStopped && !std::exchange(stopsAtExit_, true)) std::atexit(stopProfiler);
  }

  std::atomic<bool> hasLoaded_{false};
  int openWindows_ = 0;
  bool stopsAtExit_ = false;
};

}  // namespace

std::unique_ptr<Source> makeProfilerBracket() {
  return std::make_unique<ProfilerBracket>();
}

}  // namespace autoprof
