// Any file: JSON, gzip or a dump, as the seeds lead it.

#include <cstdint>
#include <stdexcept>

#include "checking_sink.h"
#include "model/profile.h"
#include "read/read.h"

using namespace autoprof;

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  CheckingSink checks;
  Profile profile({true, true, true});
  SinkGroup sinks;
  sinks.add(checks);
  sinks.add(profile);
  Input input("input", {reinterpret_cast<const char*>(data), size});
  try {
    readTrace(input, sinks);
  } catch (const std::runtime_error&) {
    return 0;
  }
  return 0;
}
