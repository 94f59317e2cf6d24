#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <future>
#include <memory>

#include "capture/coordinator.h"
#include "capture/steps.h"
#include "options/resolve.h"
#include "support/control.h"

namespace autoprof {

/// What a client gets to use of the process.
struct ControlledProcess {
  Coordinator& coordinator;
  Steps& steps;
  std::function<std::shared_ptr<const Settings>()> settings;
  /// Also connects the sources that the options need. Throws BadValue.
  std::function<Options(const OptionLayer& overrides)> optionsForWindow;
};

/// One request of `autoprof capture`. Its files lie in a private folder for as long as it lives.
class RemoteCapture {
 public:
  using Clock = std::chrono::steady_clock;

  /// Throws std::runtime_error with a reason for the client.
  RemoteCapture(const ControlledProcess& process, const control::Message& request);
  RemoteCapture(const RemoteCapture&) = delete;
  RemoteCapture& operator=(const RemoteCapture&) = delete;
  ~RemoteCapture();

  /// Whether the first step that was asked for had begun already.
  bool isLate() const { return isLate_; }
  /// Whether it got all the steps or the time that was asked for.
  bool isWhole() const { return !timedOut_ && progress_->isComplete; }
  bool timedOut() const { return timedOut_; }

  /// Stops recording when that is due. Returns whether the files are written.
  bool isFinished();
  void stop(Coordinator::Fate fate);
  /// Once it is finished. Throws std::runtime_error if the files could not be written.
  SavedPaths takePaths();

 private:
  /// Shared with the schedule, which runs on the steps' threads.
  struct Progress {
    std::atomic<uint64_t> stepsSeen{0};
    std::atomic<bool> isStepping{false};  ///< in steps of any kind
    std::atomic<bool> hasBegun{false};
    std::atomic<bool> beganOnTime{false};
    std::atomic<bool> isComplete{false};
  };

  Schedule scheduleFor(std::string kind, std::optional<int64_t> first, int64_t count) const;
  /// Lets go of what was recorded while the job was not stuck, as that would fill the buffer.
  void renewWarmUp(Clock::time_point now);

  Coordinator& coordinator_;
  std::string folder_;
  /// Records from the request on: the capture itself if that is by time, and otherwise its warm-up,
  /// which is saved if no step comes.
  Request request_;
  Coordinator::RequestId fromNow_ = 0;
  Coordinator::RequestId ofSteps_ = 0;
  std::shared_ptr<Progress> progress_ = std::make_shared<Progress>();
  uint64_t stepsSeen_ = 0;
  std::chrono::milliseconds patience_{};
  Clock::time_point nextRenewal_;
  Clock::time_point deadline_;
  Clock::time_point lastDeadline_ = Clock::now() + control::kLongestCapture;
  std::future<SavedPaths> saved_;
  bool isLate_ = false;
  bool timedOut_ = false;
  bool hasStopped_ = false;
};

}  // namespace autoprof
