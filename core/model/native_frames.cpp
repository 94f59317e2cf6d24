#include "model/native_frames.h"

#include "support/format.h"
#include "support/text.h"

namespace autoprof {
namespace {

/// Frames in these modules, and all that they call, only lead to the unwinder.
bool isBelowTheProgram(std::string_view module) {
  return startsWith(module, "libautoprof_") || startsWith(module, "libcuda.so") ||
         startsWith(module, "libcupti.so");
}

bool isInCudaRuntime(const Symbolizer::Location& location) {
  const std::string& function = location.frames.back().name;
  return startsWith(location.module, "libcudart.so") || startsWith(function, "libcudart_static_") ||
         startsWith(function, "__cudart");
}

}  // namespace

std::vector<const Symbolizer::Location*> NativeFrames::locate(StackId stack) {
  std::vector<uint64_t> addresses;
  forEachFrame(excerpt_.nativeStacks, stack, [&](uint64_t frame) { addresses.push_back(frame); });
  if (!symbolizer_ && !addresses.empty()) symbolizer_.emplace(excerpt_.modules());
  // From the outside in, so that the files of the modules below the program are never read.
  std::vector<const Symbolizer::Location*> locations;
  for (auto address = addresses.rbegin(); symbolizer_ && address != addresses.rend(); ++address) {
    if (isBelowTheProgram(symbolizer_->moduleOf(*address))) break;
    locations.insert(locations.begin(), &symbolizer_->locate(*address));
  }
  return locations;
}

std::vector<StackFrame> NativeFrames::ofAllocation(StackId stack) {
  std::vector<StackFrame> frames;
  for (const Symbolizer::Location* location : locate(stack)) {
    frames.insert(frames.end(), location->frames.begin(), location->frames.end());
  }
  return frames;
}

const std::string& NativeFrames::ofLaunch(StackId stack) {
  const auto [known, isNew] = launchStacks_.try_emplace(stack);
  std::string& text = known->second;
  if (!isNew) return text;
  for (const Symbolizer::Location* location : locate(stack)) {
    if (isInCudaRuntime(*location)) continue;
    text.append(text.empty() ? "" : ";").append(location->frames.back().name);
  }
  return text;
}

void NativeFrames::explainMissingNames(Losses& losses) const {
  if (symbolizer_) noteMissingFiles(*symbolizer_, losses);
}

void noteMissingFiles(const Symbolizer& symbolizer, Losses& losses) {
  for (const std::string& path : symbolizer.missingFiles()) {
    losses.noteOnce(
        format("frames in {} are shown as offsets, as that file is gone or has been rebuilt",
               printable(path)));
  }
}

}  // namespace autoprof
