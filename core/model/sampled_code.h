#pragma once

#include <map>
#include <set>
#include <tuple>
#include <vector>

#include "model/cpu.h"
#include "model/log_excerpt.h"
#include "support/symbols.h"

namespace autoprof {

/// Names the places of an excerpt's samples. The first in a module reads its debug information.
class SampledCode {
 public:
  SampledCode(const LogExcerpt& excerpt, const std::vector<SampleRecord>& samples);

  const CodeStack& stackOf(const SampleRecord& sample);
  void explainMissingNames(Losses& losses) const;

 private:
  void addFrames(CodeAddress address, std::vector<CodeFrame>& frames);
  void findNearestLine(CodeAddress address, CodeFrame& frame);

  const LogExcerpt& excerpt_;
  std::map<SiteId, Module> modules_;
  Symbolizer symbolizer_;
  std::set<CodeStack> stacks_;
  std::map<std::tuple<CodeAddress, StackId, bool>, const CodeStack*> known_;
};

}  // namespace autoprof
