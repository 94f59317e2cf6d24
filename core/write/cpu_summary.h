// The tables of samples and thread states.
#pragma once

#include <string>
#include <vector>

#include "model/profile.h"
#include "write/text_table.h"

namespace autoprof {

/// The sampled time of one line of one function, under one range.
struct HotSpot {
  const Profile::Range* range = nullptr;  ///< these two as in Profile::SamplePlace
  bool isBesideStep = false;
  const CodeFrame* frame = nullptr;
  bool inKernel = false;
  Nanos time = 0;
};

/// Largest first.
std::vector<HotSpot> hotSpotsOf(const Profile& profile);

/// The name under which tables add up a frame's samples. Code with no symbols counts by module,
/// and a long name is shortened.
std::string functionTitle(const CodeFrame& frame, bool inKernel);
/// As in "run.c:226", or the module and the offset. Empty if neither adds to the function's title.
std::string lineTitle(const CodeFrame& frame);
/// As in "forward", or "ProfilerStep*, other threads". A `name` replaces the range's.
std::string rangeTitle(const HotSpot& spot, std::string name = {});
/// As in "worker (1234)".
std::string threadTitle(const Profile::ThreadTotals& thread);

/// Busiest first.
std::vector<const Profile::ThreadTotals*> sortedThreads(const Profile& profile);

/// The hot spots, the ranges that waited and the threads, each after a blank line.
std::string renderCpuTables(const Profile& profile, const TextTable::Layout& layout);

}  // namespace autoprof
