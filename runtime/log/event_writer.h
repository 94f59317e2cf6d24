#pragma once

#include <cstdint>
#include <string_view>

#include "log/describer.h"
#include "log/lane.h"
#include "log/sites.h"

namespace autoprof {

/// Where the program's events go: to the log, or to an outside NVTX tool. The hot path writes to a
/// lane only once the log's writer has. Each call is on the event's thread, with that thread's
/// lane.
class EventWriter {
 public:
  struct Step {
    const Site& kind;
    const Site& site;
    std::string_view shapes;
    int64_t number;
    uint64_t serial;
    /// Whether it need not nest with ranges, or end on its thread.
    bool isLoose;
    /// Whether it is one of the lane's scopes, so that `leaveStepScope` follows on this thread.
    bool hasScope;
  };

  /// Those that return bool tell whether the event was kept. A range then needs an end.
  virtual bool beginRange(Lane& lane, const Site& site, const Description& description) = 0;
  /// Ends all that are deeper than this.
  virtual void endRanges(Lane& lane, uint32_t depth) = 0;
  virtual bool push(Lane& lane, Domain domain, uint64_t key, std::string_view name) = 0;
  virtual void pop(Lane& lane, uint64_t key) = 0;
  virtual bool mark(Lane& lane, Domain domain, std::string_view name) = 0;
  virtual void counter(Lane& lane, std::string_view name, double value) = 0;

  /// An Attribute or a Flow, which NVTX has no way to say.
  virtual void detail(Lane& /*lane*/, const Entry& /*entry*/) {}

  /// Returns what `endStep` needs, or 0 if the step needs no such call.
  virtual uint64_t beginStep(Lane& lane, const Step& step) = 0;
  virtual void leaveStepScope() {}
  /// On any thread.
  virtual void endStep(Lane& lane, uint64_t handle) = 0;

 protected:
  ~EventWriter() = default;
};

/// The log's, unless another was chosen.
EventWriter& eventWriter();
/// Call it at start-up, before anything is recorded.
void chooseEventWriter(EventWriter& writer);

}  // namespace autoprof
