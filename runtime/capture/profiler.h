#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

#include "capture/control_server.h"
#include "capture/coordinator.h"
#include "capture/rules.h"
#include "capture/source_setup.h"
#include "capture/steps.h"
#include "options/resolve.h"

namespace autoprof {

/// The runtime's state: it turns what the user says into settings and requests.
/// Every call needs a RuntimeScope. Those that check the user's input throw BadValue, and then
/// change nothing.
class Profiler {
 public:
  /// Made when the library is loaded, and never destroyed.
  static Profiler& get();

  Steps& steps() { return steps_; }
  Coordinator& coordinator() { return coordinator_; }
  Rules& rules() { return rules_; }

  void setOption(std::string_view name, std::string_view value);
  std::string option(std::string_view name);
  /// Applies a change to a copy of the settings, which then becomes current.
  void changeSettings(const std::function<void(Settings&)>& change);
  /// Null brings back what the options ask for.
  void setUserSchedule(Schedule schedule);
  /// Says what is wrong, and under `strict` ends the process.
  void reportBadValue(const std::string& message);

  /// Both return 0 if this process records nothing.
  Coordinator::RequestId beginCapture(std::string_view name, const OptionLayer& overrides);
  /// Also 0 unless the option `captures` matches.
  Coordinator::RequestId beginMarkedCapture(std::string_view name);

  void finishAtExit();
  void lockForFork();
  void unlockAfterFork(bool inChild);

 private:
  Profiler();

  Options resolve(const OptionLayer& api, const OptionLayer& overrides = {}) const;
  void install(Settings settings);
  void replaceRequests();
  void replaceFlightRecorder();
  void listen();
  ControlledProcess forClients();
  bool hasSomethingToRecord() const;
  void saveFailure(const MemorySnapshot& snapshot, const Losses& losses);

  Rules rules_;
  Coordinator coordinator_{rules_};
  Steps steps_{coordinator_};
  SourceSetup sources_{coordinator_, steps_, [this](const auto& snapshot, const auto& losses) {
                         saveFailure(snapshot, losses);
                       }};

  std::mutex mutex_;
  OptionLayer processDefaults_;
  OptionLayer environment_;
  OptionLayer api_;
  std::shared_ptr<const Settings> settings_;
  Schedule userSchedule_;
  std::map<Coordinator::RequestId, Request> standingRequests_;
  Coordinator::RequestId flightRecorder_ = 0;
  ControlServer* server_ = nullptr;  ///< never destroyed
  std::deque<Demand> forwardingAlways_;
  std::set<std::string, std::less<>> capturesSeen_;
  int64_t failureCount_ = 0;
  bool captureWasAsked_ = false;
  bool isUnprofiled_ = false;  ///< after a bad variable
  bool isLeftOut_ = false;
  bool isForkedChild_ = false;
  bool hasFinished_ = false;
};

}  // namespace autoprof
