#pragma once

#include <chrono>
#include <memory>

#include "host/profiler.h"
#include "options/resolve.h"
#include "support/control.h"
#include "windows/policies/remote.h"

namespace autoprof {

/// The options that a request sets. Throws BadValue for those that a client may not.
OptionLayer overridesOf(const control::Message& request);

/// One request of `autoprof capture`. Its files lie in a private folder for as long as it lives.
class RemoteCapture {
 public:
  using Clock = std::chrono::steady_clock;

  /// Throws std::runtime_error with a reason for the client.
  RemoteCapture(Profiler& profiler, const control::Message& request, Options options);
  RemoteCapture(const RemoteCapture&) = delete;
  RemoteCapture& operator=(const RemoteCapture&) = delete;
  ~RemoteCapture();

  /// Whether the first step that was asked for had begun already.
  bool isLate() const { return isLate_; }
  /// Whether it got all the steps or the time that was asked for.
  bool isWhole() const { return isWhole_; }
  bool timedOut() const { return timedOut_; }

  /// Stops recording when that is due. Returns whether the files are written.
  bool isFinished();
  void stop(Disposition disposition);
  /// Once it is finished. Throws std::runtime_error if the files could not be written.
  SavedPaths paths() const;

 private:
  bool isDue();
  void recordFromNow(LockedWindows& windows);

  Profiler& profiler_;
  GroupId group_ = reinterpret_cast<GroupId>(this);
  std::shared_ptr<const Options> options_;
  std::shared_ptr<RemoteStepsPolicy> steps_;  ///< null if it is by time
  RemoteStepsPolicy::Progress lastProgress_;
  ClientId fromNow_ = 0;
  ClientId ofSteps_ = 0;
  std::chrono::milliseconds patience_{};
  Clock::time_point nextRenewal_;
  Clock::time_point deadline_;
  Clock::time_point lastDeadline_ = Clock::now() + control::kLongestCapture;
  PendingSave saved_;
  bool isLate_ = false;
  bool isWhole_ = false;
  bool timedOut_ = false;
  bool hasStopped_ = false;
};

}  // namespace autoprof
