#pragma once

#include <memory>
#include <string>

#include "log/event_writer.h"
#include "sources/source.h"

namespace autoprof {

/// For an outside tool: emits the program's ranges in the NVTX domain `autoprof`. It loads the
/// tool, and so is for start-up. Null in a build without NVTX.
EventWriter* connectNvtxWriter();

/// For an outside tool: wraps each window in a range named `window`.
std::unique_ptr<Source> makeWindowRange();

/// Becomes the process's NVTX tool, so that other code's NVTX reaches the recorder. Ranges whose
/// names match `stepGlob` go to `steps` in its place. Called when no outside tool is attached, as
/// soon as the process has something to record, and again when the glob changes.
void listenToNvtx(const std::string& stepGlob, SourceHost& steps);

}  // namespace autoprof
