#pragma once

#include <memory>

#include "html/page_data.h"
#include "html/timeline_sketch.h"
#include "report/report.h"

namespace autoprof {

/// The tables and charts of one process. A `share` is the part of a page that they may fill.
class RankView {
 public:
  /// Reads the process's files again, for the timeline.
  RankView(const Process& process, bool groupByShape, double share);

  void write(PageData& page, double share);

 private:
  void writeSteps(PageData& page, size_t most);
  void writeRanges(PageData& page, size_t most);
  void writeKernels(PageData& page, size_t most);
  void writeCallTree(PageData& page, size_t most);
  void writeTimeline(PageData& page, size_t most);
  void writeMemory(PageData& page, size_t mostSpaces);
  Nanos sinceStart(Nanos time) const { return time - process_.info.start; }

  const Process& process_;
  std::shared_ptr<const Detail> detail_;
  TimelineSketch timeline_;
  /// By section, a sentence on what it leaves out.
  std::map<std::string_view, std::string> thinned_;
};

}  // namespace autoprof
