// The keys of a trace's metadata that autoprof itself reads.
#pragma once

namespace autoprof {

/// With `kProcessScope`, steps only divide the time, and any thread may do their work.
constexpr const char* kStepScopeKey = "step_scope";
constexpr const char* kProcessScope = "process";

/// The id of the thread that began the capture, unless that is the main thread.
constexpr const char* kCaptureThreadKey = "capture_thread";

}  // namespace autoprof
