#pragma once

#include <atomic>
#include <memory>

#include "windows/settings.h"
#include "windows/window.h"
#include "windows/worker.h"

namespace autoprof {

/// Takes closed windows off the step's thread. One thread collects from the sources and another
/// writes, so that a stalled disk does not keep GPU tracing on.
class Finisher {
 public:
  explicit Finisher(Backend& backend) : backend_(backend) {}

  PendingSave save(std::shared_ptr<Window> window, std::shared_ptr<const Options> options,
                   std::shared_ptr<const Settings> settings);
  /// For a failed allocation, after which no thread may start. Returns when the files are written,
  /// or a device has held them up for too long.
  void saveUrgently(std::shared_ptr<Window> window, std::shared_ptr<const Options> options,
                    std::shared_ptr<const Settings> settings);
  void discard(std::shared_ptr<Window> window);

  size_t unsaved() const { return unsaved_; }
  /// Also while a saved window is being announced. Async-signal-safe.
  bool isBusy() const { return collector_.isBusy() || writer_.isBusy(); }

  // These are for a thread that holds no lock.

  /// Does the waiting work on this thread if no other could be started.
  void runIfStranded();
  /// Inside a job, both return at once.
  void waitUntilIdle();
  SavedPaths waitFor(const SaveResult& saved);

 private:
  void write(Window& window, const Options& options, const Settings& settings,
             SaveResult& result) const;

  Backend& backend_;
  Worker collector_{"autoprof-gather"};
  Worker writer_{"autoprof-write"};
  std::atomic<size_t> unsaved_{0};
};

}  // namespace autoprof
