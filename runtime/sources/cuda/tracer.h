// Attaches CUPTI when CUDA starts, and keeps it recording while any window needs it.
#pragma once

#include <atomic>
#include <mutex>
#include <string>

#include "sources/cuda/session.h"
#include "sources/source.h"

namespace autoprof::cuda {

/// Never destroyed. Any thread may call.
class Tracer {
 public:
  explicit Tracer(Options process) : process_(std::move(process)) {}

  /// The driver must be initialised or initialising. Returns whether this call attached CUPTI.
  bool attach();
  bool attachIfCudaIsRunning();
  /// Rules out attaching, and gives windows the reason.
  void refuse(const std::string& reason);

  std::unique_ptr<Recording> record(const Options& window);
  void pairClocks();

  /// Reports device memory from now on, or from when CUPTI is attached.
  void followMemory();
  /// Only says so if the window's device memory is missing.
  std::unique_ptr<Recording> checkMemory();

  /// Saves the records of open windows while the driver is still there.
  void beforeDriverExit();
  /// The tracer for a forked child. Takes no lock.
  Tracer* successorInChild();

 private:
  class WindowRecording;
  class MemoryRecording;

  Harvests::Handle join(Harvests::Handle harvest);
  Harvest leave(Harvests::Handle harvest);
  /// Empty if nobody would expect GPU work.
  std::string whyNotAttached(const Driver* driver, bool askedByName);

  const Options process_;
  Harvests harvests_;
  std::atomic<bool> decided_{false};
  std::atomic<bool> wantsMemory_{false};
  std::atomic<Session*> session_{nullptr};

  std::mutex mutex_;  ///< orders attaching with windows that come and go
  int windows_ = 0;
  std::string refusal_;
};

}  // namespace autoprof::cuda
