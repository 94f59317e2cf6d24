#pragma once

#include <list>
#include <map>
#include <set>

#include "sources/cpu/perf_ring.h"

namespace autoprof::cpu {

/// Watches all threads through performance events, which send no signal.
///
/// A thread's future children are watched from their birth only if it has a ring on each CPU. That
/// is too dear for many threads on many CPUs. The first few get such rings. The others get one ring
/// each, and their children are taken up at the next read.
class PerfFeed final : public Feed {
 public:
  /// Throws std::system_error if it can watch no thread.
  PerfFeed(const Demands& demands, uint32_t firstThread);

  Status read(std::vector<Event>& events) override;
  uint64_t threadsLeftOut() const override { return threadsLeftOut_; }
  bool reportsMappings() const override { return true; }

 private:
  void chooseWhatIsAllowed();
  bool watchWithChildren(uint32_t threadId);
  /// Returns errno, or 0.
  int watchAlone(uint32_t threadId);
  void noteFound(uint32_t threadId, Nanos time);
  void watchNewThreads(const std::vector<uint32_t>& candidates, Status& status);

  perf_event_attr attributes_;
  int cpuCount_;
  size_t ringBytes_ = 0;
  std::list<PerfRing> inheritedRings_;
  std::map<uint32_t, PerfRing> singleRings_;  ///< by thread
  std::set<uint32_t> known_;                  ///< the live threads that need no further ring
  std::vector<Event> found_;
  bool hasListedAgain_ = false;
  uint64_t threadsLeftOut_ = 0;
};

}  // namespace autoprof::cpu
