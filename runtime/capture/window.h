#pragma once

#include <algorithm>
#include <deque>
#include <future>
#include <memory>
#include <string>
#include <vector>

#include "capture/settings.h"
#include "capture/signal_handlers.h"
#include "record/chunk_log.h"
#include "record/loss_counts.h"
#include "record/switches.h"
#include "sources/source.h"
#include "trace/replay.h"
#include "trace/slow_step.h"

namespace autoprof {

using SavedPaths = std::vector<std::string>;

/// One stretch of recording. It warms up from its construction, is opened, closed and collected,
/// and holds its part of the log until it is destroyed.
class Window {
 public:
  /// What the window is called in messages and in its folder's name.
  struct Identity {
    std::string kind;  ///< of its steps, or the name of what asked for it
    int64_t number = 0;
    bool followsSteps = false;
    bool isWholeRun = false;
    bool isRemote = false;  ///< see Request
    std::optional<SlowStep> slowStep{};
    /// Each stands in for what the fields above would give.
    std::string title{};
    std::string pathStem{};
  };

  Window(std::shared_ptr<const Options> options,
         const std::vector<std::unique_ptr<Source>>& sources);
  /// An open window with what a rolling one has kept since the mark.
  Window(const Window& rolling, const LogMark& since, Identity identity);

  void open(Identity identity, LogHold::Form form = LogHold::Form::Fixed);
  /// For a rolling window. The kind must live as long as the process.
  void moveStart(const LogMark& mark, const std::string& stepKind);
  bool isOpen() const { return isOpen_; }
  /// Notes a step of any kind that begins while it is open.
  void noteStep(std::string_view kind);
  void countStep(std::string_view kind);
  /// Notes a step that its schedule chose. Other threads may begin later ones before it closes.
  void takeStep(int64_t number) { lastStep_ = std::max(lastStep_, number); }
  bool hasSteps() const { return !stepCounts_.empty(); }
  void close(bool cutShort);
  /// In place of `close`, for a window that will not be saved.
  void abandon();
  void stopRecordingRanges() { demands_.clear(); }

  bool usesSources() const { return !recordings_.empty(); }
  /// Takes what the sources have, and lets them go. May wait for a device.
  void collect();

  const Identity& identity() const { return identity_; }
  /// As in `steps 5-7 of "train"`.
  std::string title() const;
  bool cutShort() const { return cutShort_; }
  /// The kind whose steps are named ProfilerStep: the window's own, or else the most frequent.
  std::string_view ownStepKind() const;

  // For a collected window.
  LogExcerpt excerpt() const;
  Collected& collected() { return collected_; }

  std::promise<SavedPaths> saved;

 private:
  void demandRanges();
  std::string_view kindForDump() const;
  void stop();

  std::shared_ptr<const Options> options_;
  std::deque<Demand> demands_;
  std::vector<std::unique_ptr<Recording>> recordings_;
  std::unique_ptr<LogHold> hold_;
  std::optional<TerminationGuard> terminationGuard_;
  Identity identity_;
  bool isOpen_ = false;
  bool cutShort_ = false;
  int64_t lastStep_ = 0;
  std::vector<std::pair<std::string, uint64_t>> stepCounts_;  ///< by kind, in the order first seen
  ClockAnchor end_;
  Collected collected_;
};

}  // namespace autoprof
