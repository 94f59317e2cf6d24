#pragma once

#include <atomic>
#include <cstdint>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "capture/finisher.h"
#include "capture/flight_recorder.h"
#include "capture/request.h"
#include "capture/settings.h"
#include "capture/window.h"

namespace autoprof {

/// Opens and closes the windows that requests ask for.
/// Every call needs a RuntimeScope. None waits for a device or the disk, but `flush` and `finish`.
class Coordinator {
 public:
  using RequestId = uint64_t;
  enum class Fate { Save, Discard, SaveIfItHasSteps };

  explicit Coordinator(const Rules& rules) : rules_(rules), finisher_(new Finisher(rules)) {}

  void configure(std::shared_ptr<const Settings> settings);
  void addSource(std::unique_ptr<Source> source);

  RequestId submit(Request request);
  /// Whether one of the request's windows has ended and is being saved.
  bool hasSaved(RequestId id);
  /// Ends the request's windows. Returns the future of the last that was saved, if any was.
  std::future<SavedPaths> withdraw(RequestId id, Fate fate);

  /// Saves what the flight recorder has, and waits for that, as the program may not live long.
  void saveLastSteps(std::string title, std::string pathStem);

  /// Call it before `beginStep` and `endStep`, with no lock held.
  void lookForLibraries();
  /// Returns whether a window is open, so that the step should be recorded.
  bool beginStep(const StepPosition& position, StepId step);
  void endStep(StepId step);
  /// Lets the kind's open windows end, so that their numbers can make new ones.
  void counterWentBack(const std::string& kind);
  /// Whether `beginStep` calls the user's code, so that its caller must hold no lock.
  bool callsUser() const { return callsUser_; }

  void flush();

  struct Outcome {
    bool anyWindowOpened = false;
    std::vector<std::string> unreached;  ///< the names of requests that got no window
    uint64_t skippedWindows = 0;
    // What set off triggers, saved or not.
    int64_t failures = 0;
    int64_t slowSteps = 0;
    std::string worstUnsaved;
    Nanos worstUnsavedTime = 0;
  };
  /// For exit: saves what is open and waits for it. Only a Capture opens afterwards.
  Outcome finish();

  void lockForFork();
  void unlockInParent();
  /// Forgets the parent's windows. Schedules go on in the child, with windows of its own.
  void unlockInChild();

 private:
  struct Standing {
    Request request;
    bool gotWindow = false;
    std::future<SavedPaths> saved;
  };

  /// A window that is warming up or open. It is swept away once `window` is null.
  struct Live {
    std::shared_ptr<Window> window;
    RequestId request = 0;
    std::shared_ptr<const Options> options;  ///< the request's own, if it has any
    const std::string* kind = nullptr;       ///< whose steps it follows
    std::vector<StepId> openSteps;
    bool hasAllSteps = false;  ///< and so closes when they have ended
    std::unique_ptr<FlightRecorder> recorder{};
  };

  void apply(RequestId id, StepAction action, const StepPosition& position, StepId step);
  Live* prepare(RequestId id, const std::string* kind);
  void open(Live& live, Window::Identity identity);
  void openUnscheduled(RequestId id);
  void takeNoMoreSteps(Live& live);
  void end(Live& live, Fate fate);
  void dropFallbacks(const Options* options);
  void saveSlowStep(const FlightRecorder& recorder, const FlightRecorder::Slow& slow);
  void sweep();
  std::shared_ptr<const Options> orProcessOptions(const std::shared_ptr<const Options>& own) const;

  const Rules& rules_;
  std::mutex mutex_;
  std::shared_ptr<const Settings> settings_;
  std::vector<std::unique_ptr<Source>> sources_;
  Finisher* finisher_;  ///< never destroyed, like its workers

  std::map<RequestId, Standing> requests_;
  RequestId lastRequestId_ = 0;
  std::atomic<bool> callsUser_{false};
  std::vector<Live> windows_;
  /// Kept in a forked child, as their destructors would tell the parent's sources to stop.
  std::vector<Live> parentsWindows_;
  std::map<std::string, int64_t> captureCounts_;  ///< by name
  std::vector<RequestId> reopenAtNextStep_;
  Outcome outcome_;
  bool isFinished_ = false;
};

}  // namespace autoprof
