// The part of the lanes' decoder that knows the frames of `python_stacks`. It follows one lane.
#pragma once

#include <cstdint>
#include <vector>

#include "format/lane_reader.h"
#include "model/timeline.h"

namespace autoprof {

class PythonFrames {
 public:
  /// These two are for a reader at a frame's Push, and at any Pop.
  void open(const Entry& push, Timeline::Key key, Timeline& timeline, Timeline::Row& row,
            Nanos time);
  void notePop(const Entry& pop) {
    if (!open_.empty() && open_.back().push == pop.value && pop.extra == 0) open_.pop_back();
  }

  bool hasOpen() const { return !open_.empty(); }
  /// For a reader at any entry. The range of a `with` block begins in frames that return at once,
  /// such as `__enter__`. This ends those just before it, or each would split it.
  void endThoseThatReturnFirst(LaneReader reader, Timeline& timeline, Timeline::Row& row,
                               Nanos time);

 private:
  struct Frame {
    uint64_t push;
    Timeline::Key key;
  };

  std::vector<Frame> open_;
};

}  // namespace autoprof
