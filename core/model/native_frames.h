#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/log_excerpt.h"
#include "support/symbols.h"

namespace autoprof {

/// Says which modules' frames have no names, unless the notes do already.
void noteMissingFiles(const Symbolizer& symbolizer, Losses& losses);

/// Names an excerpt's native stacks, without the frames of autoprof and of the CUDA driver. The
/// first stack in a module reads its debug information, which can take seconds.
class NativeFrames {
 public:
  explicit NativeFrames(const LogExcerpt& excerpt) : excerpt_(excerpt) {}

  /// Innermost first, with inlined functions.
  std::vector<StackFrame> ofAllocation(StackId stack);
  /// As Slice::nativeStack has it, and without the CUDA runtime's frames too.
  const std::string& ofLaunch(StackId stack);

  void explainMissingNames(Losses& losses) const;

 private:
  std::vector<const Symbolizer::Location*> locate(StackId stack);

  const LogExcerpt& excerpt_;
  std::optional<Symbolizer> symbolizer_;
  std::unordered_map<StackId, std::string> launchStacks_;
};

}  // namespace autoprof
