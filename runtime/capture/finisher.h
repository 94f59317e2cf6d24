#pragma once

#include <atomic>
#include <memory>

#include "capture/rules.h"
#include "capture/settings.h"
#include "capture/window.h"
#include "capture/worker.h"

namespace autoprof {

/// Takes closed windows off the step's thread. One thread collects from the sources and another
/// writes, so that a stalled disk does not keep GPU tracing on.
class Finisher {
 public:
  explicit Finisher(const Rules& rules) : rules_(rules) {}

  void save(std::shared_ptr<Window> window, std::shared_ptr<const Options> options,
            std::shared_ptr<const Settings> settings);
  /// For a failed allocation, after which no thread may start. Returns when the files are written,
  /// or a device has held them up for too long.
  void saveUrgently(std::shared_ptr<Window> window, std::shared_ptr<const Options> options,
                    std::shared_ptr<const Settings> settings);
  void discard(std::shared_ptr<Window> window);

  /// Whether so many windows wait that another should not be opened.
  bool isSwamped() const { return waiting_ >= kMostWaiting; }
  void waitUntilIdle();

 private:
  static constexpr int kMostWaiting = 1024;

  void addNotes(Losses& losses, const Options& options) const;
  SavedPaths write(Window& window, const Options& options, const Settings& settings) const;

  const Rules& rules_;
  Worker collector_{"autoprof-gather"};
  Worker writer_{"autoprof-write"};
  std::atomic<int> waiting_{0};
};

}  // namespace autoprof
