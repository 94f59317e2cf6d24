#pragma once

#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

#include "model/cpu.h"
#include "write/json_output.h"
#include "write/placement.h"

namespace autoprof {

/// The names of the metadata events that hold samples and thread states.
constexpr std::string_view kCodeStackEvent = "code_stack";
constexpr std::string_view kSamplesEvent = "samples";
constexpr std::string_view kThreadStatesEvent = "thread_states";

/// Writes samples and thread states in batches, as metadata events. Other tools skip those, so
/// they see the same slices with sampling and without.
class CpuEvents {
 public:
  CpuEvents(JsonOutput& out, const Placement& placement) : out_(out), placement_(placement) {}

  void add(uint32_t threadId, const Sample& sample);
  void add(uint32_t threadId, const ThreadInterval& interval);
  void finish();

 private:
  struct Batch {
    std::vector<Sample> samples;
    std::vector<ThreadInterval> intervals;
  };

  void beginEvent(std::string_view name, uint32_t threadId);
  void writeStack(const CodeStack& stack, size_t id);
  void writeSamples(uint32_t threadId, std::vector<Sample>& samples);
  void writeIntervals(uint32_t threadId, std::vector<ThreadInterval>& intervals);

  JsonOutput& out_;
  const Placement& placement_;
  std::map<uint32_t, Batch> batches_;  ///< by thread
  std::unordered_map<const CodeStack*, size_t> stackIds_;
};

}  // namespace autoprof
