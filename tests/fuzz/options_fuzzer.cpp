// Lines of `name=value`. Any schedule that they give is then asked about some steps.

#include <algorithm>
#include <cstdint>

#include "options/bad_value.h"
#include "options/resolve.h"
#include "support/text.h"

using namespace autoprof;

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    OptionLayer layer;
    for (const std::string_view line :
         splitList({reinterpret_cast<const char*>(data), size}, '\n')) {
      const std::string_view name = line.substr(0, line.find('='));
      layer.set(requireOption(name), line.substr(std::min(name.size() + 1, line.size())));
    }
    const Options options = resolveOptions({&layer});
    for (const int64_t step : {0, 1, 7, 1'000'000}) {
      for (const StepSpan& span : options.steps) span.actionAt(step);
      if (options.schedule) options.schedule->actionAt(step);
    }
    if (options.schedule) options.schedule->firstRecordedIndex();
  } catch (const BadValue&) {
    return 0;
  }
  return 0;
}
