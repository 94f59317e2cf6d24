#pragma once

#include "log/sites.h"
#include "log/stack_table.h"
#include "log/threads.h"
#include "model/log_excerpt.h"

namespace autoprof {

/// An excerpt with no lanes yet, which finds names, stacks and modules in this process.
inline LogExcerpt excerptBetween(const ClockAnchor& start, const ClockAnchor& end) {
  LogExcerpt excerpt;
  excerpt.start = start;
  excerpt.end = end;
  excerpt.sites = textOfSite;
  excerpt.rangeStacks = [](StackId id) { return (*rangeStacks)[id]; };
  excerpt.nativeStacks = [](StackId id) { return (*nativeStacks)[id]; };
  excerpt.modules = mappedModules;
  excerpt.threadName = nameOfThread;
  return excerpt;
}

}  // namespace autoprof
