// The driver's few functions are declared here, so that the checks need none of CUDA's headers.
#include <link.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstring>

#include "launch/checks.h"
#include "launch/trial.h"
#include "support/format.h"
#include "support/text.h"

namespace autoprof {
namespace {

using Verdict = Diagnosis::Verdict;

constexpr const char* kDriver = "libcuda.so.1";
constexpr int kStubLibrary = 34;
constexpr int kNoDevice = 100;
constexpr int kMismatchedModule = 803;
constexpr int kCuda12 = 12'000;

template <class... Arguments>
void call(const Library& driver, const char* name, Arguments... arguments) {
  if (const int error = driver.find<int(Arguments...)>(name)(arguments...)) {
    throw std::runtime_error(format("{} gives error {}", name, error));
  }
}

/// Prints the result of cuInit and, if that is good, the version and the devices, a line each.
int describeDriver() {
  const Library driver(kDriver);
  const int started = driver.find<int(unsigned)>("cuInit")(0);
  std::printf("%d\n", started);
  if (started != 0) return 0;
  int version = 0;
  int count = 0;
  int device = 0;
  std::array<char, 256> name{};
  call(driver, "cuDriverGetVersion", &version);
  call(driver, "cuDeviceGetCount", &count);
  call(driver, "cuDeviceGet", &device, 0);
  call(driver, "cuDeviceGetName", name.data(), static_cast<int>(name.size() - 1), device);
  std::printf("%d\n%d x %s\n", version, count, name.data());
  return 0;
}

Diagnosis explainStartError(int64_t error, Verdict withoutGpu) {
  if (error == kNoDevice) {
    return {withoutGpu, "the driver finds no device", "check nvidia-smi and CUDA_VISIBLE_DEVICES"};
  }
  if (error == kStubLibrary) {
    return {withoutGpu, "libcuda.so.1 is the toolkit's stub",
            "take its folder off the library path"};
  }
  return {Verdict::Failed, format("cuInit gives error {}", error),
          error == kMismatchedModule
              ? "restart the machine: the kernel's module is of another driver"
              : "check nvidia-smi, and install NVIDIA's driver again"};
}

void fillOnDevice() {
  const Library driver(kDriver);
  int device = 0;
  void* context = nullptr;
  uint64_t block = 0;
  constexpr size_t kBytes = 1024;
  void* const none = nullptr;
  call(driver, "cuInit", 0U);
  call(driver, "cuDeviceGet", &device, 0);
  if (driver.has("cuCtxCreate_v2")) {
    call(driver, "cuCtxCreate_v2", &context, 0U, device);
  } else {
    call(driver, "cuCtxCreate_v4", &context, none, 0U, device);
  }
  call(driver, "cuMemAlloc_v2", &block, kBytes);
  call(driver, "cuMemsetD8Async", block, uint8_t{0}, kBytes, /*stream=*/none);
  call(driver, "cuCtxSynchronize");
}

/// The copy that the runtime found.
void printCuptiPath() {
  const auto print = [](dl_phdr_info* library, size_t /*size*/, void* /*unused*/) {
    return std::strstr(library->dlpi_name, "libcupti") ? std::printf("%s", library->dlpi_name) : 0;
  };
  dl_iterate_phdr(print, nullptr);
}

}  // namespace

Diagnosis checkDriver(bool required) {
  const bool expected = required || access("/dev/nvidiactl", F_OK) == 0;
  const Verdict withoutGpu = expected ? Verdict::Failed : Verdict::Skipped;
  if (!runInChild([] { return dlopen(kDriver, RTLD_LAZY) ? 0 : 1; }).succeeded) {
    return {withoutGpu, "libcuda.so.1 cannot be loaded, so only the CPU can be profiled",
            "install NVIDIA's driver; start a container with --gpus all"};
  }
  const Outcome outcome = Trial().run("cpu", describeDriver);
  const std::vector<std::string_view> lines = splitList(outcome.out, '\n');
  if (outcome.succeeded && lines.size() == 1) {
    return explainStartError(parseInteger(lines[0]).value_or(-1), withoutGpu);
  }
  if (!outcome.succeeded || lines.size() != 3) {
    return {Verdict::Failed, "the driver cannot be used: " + faultOf(outcome),
            "check nvidia-smi, and install NVIDIA's driver again"};
  }
  const int64_t version = parseInteger(lines[1]).value_or(0);
  const std::string detail =
      format("CUDA {}.{}, with {}", version / 1000, version % 1000 / 10, printable(lines[2]));
  if (version < kCuda12) return {Verdict::Failed, detail, "install a driver for CUDA 12 or later"};
  return {Verdict::Ok, detail};
}

Diagnosis checkCupti() {
  const Trial trial;
  const Outcome outcome = trial.capture("cpu,gpu", [](const Library& /*runtime*/) {
    fillOnDevice();
    printCuptiPath();
  });
  if (outcome.succeeded && trial.summary().find("Memset (") != std::string::npos) {
    return {Verdict::Ok, printable(outcome.out) + " traces work on the GPU"};
  }
  // The runtime's reasons end with their way out.
  const std::string fault = outcome.succeeded && outcome.errors.empty()
                                ? "a fill on the GPU left no record"
                                : faultOf(outcome);
  const size_t wayOut = fault.rfind("; ");
  if (wayOut != std::string::npos) {
    return {Verdict::Failed, fault.substr(0, wayOut), fault.substr(wayOut + 2)};
  }
  return {Verdict::Failed, fault,
          "check that the GPU is free, and set AUTOPROF_CUPTI to a libcupti.so that is no newer "
          "than the driver"};
}

}  // namespace autoprof
