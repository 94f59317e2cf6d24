// What everything that wants a window hands to the coordinator.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "options/options.h"

namespace autoprof {

struct StepPosition {
  const std::string& kind;  ///< lives as long as the process
  int64_t number;
  int64_t firstNumber;  ///< of this kind in this run
};

using StepId = uint64_t;  ///< 0 for a step that does not count

using Schedule = std::function<StepAction(const StepPosition&)>;

struct Request {
  /// Says which steps make windows. Without one, a window opens now and lasts until the request is
  /// withdrawn.
  Schedule schedule;
  /// For a scheduled request, how the user wrote it. For any other, the window's name.
  std::string name;
  /// Null for the process's options: those at the window's start to record, and those at its end
  /// to save.
  std::shared_ptr<const Options> options;
  /// The schedule is the user's code, so it is called without any lock.
  bool callsUser = false;
  bool isWholeRun = false;
  /// The window is dropped as soon as a scheduled one with the same `options` opens.
  bool isFallback = false;
  /// A run too short for the schedule is no surprise, as a fallback saves it.
  bool hasFallback = false;
  /// The window is the flight recorder's: its start follows the steps, and only copies are saved.
  bool rolls = false;
  /// The files are for a client, and none of the process's own business.
  bool isRemote = false;
};

Request flightRecorderRequest();

/// What the options `steps` and `schedule` ask for.
std::vector<Request> requestsFrom(const Options& options);

}  // namespace autoprof
