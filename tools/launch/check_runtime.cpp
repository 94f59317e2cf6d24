#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <ctime>

#include "autoprof/autoprof.h"
#include "launch/checks.h"
#include "launch/environment.h"
#include "launch/installation.h"
#include "launch/trial.h"
#include "options/bad_value.h"
#include "support/environment.h"
#include "support/files.h"
#include "support/format.h"
#include "support/perf_event.h"
#include "support/text.h"

namespace autoprof {
namespace {

using Verdict = Diagnosis::Verdict;

constexpr int64_t kCoarsestTick = 100'000;
constexpr int64_t kDearestRange = 1'000;
constexpr const char* kClockFolder = "/sys/devices/system/clocksource/clocksource0/";

int64_t readNanos(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * int64_t{1'000'000'000} + time.tv_nsec;
}

/// The smallest change that the monotonic clock shows, which is negative if it runs backwards.
int64_t measureTick() {
  int64_t tick = INT64_MAX;
  int64_t last = readNanos(CLOCK_MONOTONIC);
  for (int changes = 0; changes < 50;) {
    const int64_t now = readNanos(CLOCK_MONOTONIC);
    if (now == last) continue;
    tick = std::min(tick, now - last);
    last = now;
    ++changes;
  }
  return tick;
}

/// Most of it is two readings of whichever clock the runtime chose.
int64_t measureRange(const Library& runtime) {
  constexpr int kRanges = 2'000;
  auto* const begin = runtime.find<decltype(autoprof_range_begin)>("autoprof_range_begin");
  auto* const end = runtime.find<decltype(autoprof_range_end)>("autoprof_range_end");
  static autoprof_site site = AUTOPROF_SITE_INIT("doctor_range");
  int64_t best = INT64_MAX;
  for (int round = 0; round < 10; ++round) {
    const int64_t start = readNanos(CLOCK_THREAD_CPUTIME_ID);
    for (int range = 0; range < kRanges; ++range) end(begin(&site));
    best = std::min(best, readNanos(CLOCK_THREAD_CPUTIME_ID) - start);
  }
  return best / kRanges;
}

}  // namespace

Diagnosis checkVariables() {
  std::vector<std::string> warnings;
  const OptionLayer layer = readEnvironment(warnings);
  try {
    resolveOptions({&layer});
    requireUsablePaths(layer);
  } catch (const BadValue& fault) {
    return {Verdict::Failed, fault.what(), "change or unset that variable"};
  }
  if (!warnings.empty()) return {Verdict::Warning, warnings.front(), "rename or unset it"};
  for (const char* name : {"NVTX_INJECTION64_PATH", "CUDA_INJECTION64_PATH"}) {
    const std::string tool = lowerCase(environmentValue(name));
    if (tool.empty() || tool == "none" || tool.find("libautoprof_rt") != std::string::npos)
      continue;
    return {
        Verdict::Warning,
        format("{}={} hands the recording to another tool", name, quote(environmentValue(name))),
        "unset it, to get autoprof's own trace"};
  }
  return {Verdict::Ok, layer.texts.empty() ? "no option is set"
                                           : format("{} set, and valid", layer.texts.size())};
}

Diagnosis checkRuntime() {
  const std::string runtime = chosenRuntime();
  const std::string fix = runtime == runtimePath()
                              ? "install autoprof again, with the libraries that it depends on"
                              : "unset AUTOPROF_RUNTIME, or set it to a libautoprof_rt.so";
  const Trial trial;
  const Outcome outcome = trial.capture("cpu", [](const Library& library) {
    library.find<decltype(autoprof_range_push)>("autoprof_range_push")("doctor_range");
    library.find<decltype(autoprof_range_pop)>("autoprof_range_pop")();
  });
  if (!outcome.succeeded || trial.summary().find("doctor_range") == std::string::npos) {
    return {Verdict::Failed, "no trace was saved: " + faultOf(outcome), fix};
  }
  std::error_code error;
  const std::filesystem::path heap = heapLibraryBeside(std::filesystem::canonical(runtime, error));
  if (!error && !std::filesystem::exists(heap, error)) {
    return {Verdict::Warning,
            format("{} saves a trace, but there is no {}", printable(runtime),
                   printable(heap.native())),
            "install it too, for the activity heap"};
  }
  return {Verdict::Ok, printable(runtime) + " saves a trace"};
}

Diagnosis checkClock(bool runtimeWorks) {
  const auto kernelSays = [](const char* file) {
    const std::string text = printable(trim(readSmallFile(std::string(kClockFolder) + file)));
    return text.empty() ? "unknown" : text;
  };
  const std::string fix = format(
      "have the kernel use the processor's counter, through {}current_clocksource (it offers: {}); "
      "a virtual machine needs an invariant TSC from its host",
      kClockFolder, kernelSays("available_clocksource"));
  const int64_t tick = measureTick();
  std::string detail = format("the kernel's source is {}", kernelSays("current_clocksource"));
  if (tick < 0) return {Verdict::Failed, detail + ", and it runs backwards", fix};
  if (tick > kCoarsestTick) {
    return {Verdict::Warning, format("{}, and it moves only every {} µs", detail, tick / 1000),
            fix};
  }
  if (!runtimeWorks) return {Verdict::Ok, detail};

  const Outcome outcome = Trial().capture("cpu", [](const Library& runtime) {
    std::puts(std::to_string(measureRange(runtime)).c_str());
  });
  const auto cost = parseInteger(outcome.out);
  if (!cost) return {Verdict::Failed, "ranges cannot be timed: " + faultOf(outcome), fix};
  detail += format(", and a range costs {} ns", *cost);
  return *cost > kDearestRange ? Diagnosis{Verdict::Warning, detail, fix}
                               : Diagnosis{Verdict::Ok, detail};
}

Diagnosis checkSampling() {
  perf_event_attr event = userCodeEvent(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
  if (!openPerfEvent(event, 0, -1)) {
    return {Verdict::Warning,
            "performance events are refused, so samples need activities=auto,sample, and only "
            "steps get running and ready times",
            explainPerfRefusal(errno)};
  }
  event.exclude_kernel = 0;
  const bool hasCounters(
      openPerfEvent(userCodeEvent(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES), 0, -1));
  return {Verdict::Ok,
          format("performance events work {}, {}",
                 openPerfEvent(event, 0, -1) ? "in the kernel too" : "outside the kernel",
                 hasCounters ? "with hardware counters" : "but there are no hardware counters")};
}

}  // namespace autoprof
