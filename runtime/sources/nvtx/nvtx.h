#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "log/event_writer.h"
#include "sources/source.h"

namespace autoprof {

/// For an outside tool: emits the program's ranges in the NVTX domain `autoprof`. It loads the
/// tool, and so is for start-up. Null in a build without NVTX.
EventWriter* connectNvtxWriter();

/// For an outside tool: wraps each window in a range named `window`.
std::unique_ptr<Source> makeWindowRange();

/// Takes the NVTX ranges that count as steps. Call it inside one RuntimeScope.
class StepListener {
 public:
  virtual ~StepListener() = default;
  /// Without a number, the step gets the counter's. Returns 0 if the step does not count.
  virtual uint64_t beginStep(std::optional<int64_t> number) = 0;
  /// On any thread.
  virtual void endStep(uint64_t step) = 0;
};

/// Becomes the process's NVTX tool, so that other code's NVTX reaches the recorder. Ranges whose
/// names match `stepGlob` go to `steps` in its place. Called when no outside tool is attached, as
/// soon as the process has something to record, and again when the glob changes.
void listenToNvtx(const std::string& stepGlob, StepListener& steps);

}  // namespace autoprof
