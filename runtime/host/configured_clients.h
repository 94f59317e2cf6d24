#pragma once

#include <memory>
#include <string>
#include <vector>

#include "windows/policies/flight_recorder.h"
#include "windows/policies/schedules.h"
#include "windows/window_manager.h"

namespace autoprof {

/// The clients that the process's settings call for: schedules, the whole run and the flight
/// recorder. Every call needs the windows' lock.
class ConfiguredClients {
 public:
  ConfiguredClients(WindowManager& windows, const Backend& backend)
      : windows_(windows), backend_(backend) {}

  /// Replaces the clients whose part of the settings has changed.
  void follow(const Settings& settings);

  /// Saves the open windows of the schedules, and drops those until the next `follow`. A window of
  /// the whole run goes on, unless it only stands in for a schedule's.
  void endSchedules(Disposition ofFallback);

  /// For a forked child. Most only go on to exec, so what records without steps waits for
  /// `startPostponed`.
  void followInChild(const Settings& settings, bool parentHadScheduledWindow);
  void startPostponed(const Settings& settings);

  /// The whole run is not saved, though it was too short for `steps=default`.
  void dropFallback();

  /// What the flight recorder has kept, if that is to be saved for a failed allocation.
  std::shared_ptr<Window> copyForFailure(std::string pathStem);

  /// The names of the schedules that have had no window.
  std::vector<std::string> unreached() const;
  const TriggerCounts& triggerCounts() const { return triggerCounts_; }

 private:
  /// A client is replaced when its key changes, and there is none for an empty key.
  struct OpenEndedClient {
    std::string key;
    ClientId client = 0;
    bool isPostponed = false;
  };

  std::string wholeRunKey(const Settings& settings) const;
  std::string recorderKey(const Settings& settings) const;
  void followSchedules(const Settings& settings);
  void followWholeRun(const Settings& settings);
  void followRecorder(const Settings& settings);

  WindowManager& windows_;
  const Backend& backend_;

  std::string schedulesKey_;
  std::shared_ptr<const ScheduleCallback> callback_;
  std::vector<std::pair<ClientId, std::shared_ptr<const SchedulePolicy>>> schedules_;
  OpenEndedClient wholeRun_;
  OpenEndedClient recorder_;
  std::shared_ptr<FlightRecorder> flightRecorder_;
  TriggerCounts triggerCounts_;
};

}  // namespace autoprof
