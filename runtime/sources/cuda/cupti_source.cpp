// The source's ties to the process: how it learns that CUDA starts, and of exit and fork.
#include <cstdlib>

#include "record/scope.h"
#include "sources/cuda/cuda.h"
#include "sources/cuda/tracer.h"
#include "sources/outside_tool.h"
#include "support/process.h"
#include "support/text.h"

namespace autoprof {
namespace {

constexpr const char* kInjectionVariable = "CUDA_INJECTION64_PATH";

std::atomic<cuda::Tracer*> tracer{nullptr};
std::atomic<bool> driverHasCalled{false};

/// Handlers run in reverse, so one that is registered now precedes the driver's and CUPTI's.
void registerExitHandler() {
  std::atexit([] { guarded([] { tracer.load()->beforeDriverExit(); }); });
}

/// Has the driver call InitializeInjection when it starts. Nothing else shows the graphs that are
/// captured before the first step, or the first launches of a window in which CUDA starts.
void askDriverToCall() {
  const std::string self = modulePath(reinterpret_cast<const void*>(&askDriverToCall));
  // An executable that has the runtime linked in cannot be loaded.
  if (matchesGlob("*.so", self) || matchesGlob("*.so.*", self)) {
    setEnvironmentValue(kInjectionVariable, self);
  }
}

class CuptiSource final : public Source {
 public:
  explicit CuptiSource(const Options& process) {
    tracer = new cuda::Tracer(process);
    const std::string_view injected = environmentValue(kInjectionVariable);
    if (namesAnotherLibrary(kInjectionVariable)) {
      tracer.load()->refuse(std::string(kInjectionVariable) + " gives CUPTI to another tool, " +
                            quote(injected) + "; unset it");
      return;
    }
    mayBeInsideCuInit_ = !injected.empty() && lowerCase(injected) != "none" && !driverHasCalled;
    if (mayBeInsideCuInit_ || !lookForCuda()) askDriverToCall();
  }

  std::unique_ptr<Recording> prepare(const Options& window) override {
    if ((window.activities.gpu || window.activities.mem) && !mayBeInsideCuInit_) lookForCuda();
    return window.activities.gpu ? tracer.load()->record(window) : nullptr;
  }

  void lookForLibraries() override { cuda::Driver::ifLoaded(); }

  void onStep() override {
    mayBeInsideCuInit_ = false;
    tracer.load()->pairClocks();
  }

  void afterForkInChild() override { tracer = tracer.load()->successorInChild(); }

 private:
  static bool lookForCuda() {
    const bool attached = tracer.load()->attachIfCudaIsRunning();
    if (attached) registerExitHandler();
    return attached;
  }

  /// The driver may be the one that is loading the runtime, and must not be called back.
  bool mayBeInsideCuInit_ = false;
};

class DeviceMemorySource final : public Source {
 public:
  DeviceMemorySource() { tracer.load()->followMemory(); }

  std::unique_ptr<Recording> prepare(const Options& window) override {
    return window.activities.mem ? tracer.load()->checkMemory() : nullptr;
  }
};

}  // namespace

std::unique_ptr<Source> makeCuptiSource(const Options& process) {
  return std::make_unique<CuptiSource>(process);
}

std::unique_ptr<Source> makeDeviceMemorySource() {
  return std::make_unique<DeviceMemorySource>();
}

}  // namespace autoprof

// NOLINTNEXTLINE(readability-identifier-naming): the driver looks for this name.
extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  using namespace autoprof;
  guarded([] {
    driverHasCalled = true;
    cuda::Tracer* current = tracer;
    if (current && !hasStoodDown() && current->attach()) registerExitHandler();
  });
  return 1;
}
