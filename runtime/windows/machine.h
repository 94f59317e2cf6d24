// The life of every window, as a pure state machine. It takes events and returns what to do, and
// has no lock, thread, clock or global.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "options/schedule.h"

namespace autoprof {

using ClientId = uint64_t;  ///< 0 for none
using WindowId = uint64_t;
using StepId = uint64_t;  ///< 0 for a step that no window needs to hear of
using KindId = uint32_t;

/// Clients that stand in for each other have the same group.
using GroupId = uint64_t;

/// What becomes of a window that is ended from outside.
enum class Disposition { Save, Discard, SaveIfItHasSteps };

class WindowMachine {
 public:
  /// Every window gets `Prepare`, then perhaps `Open` and `TakeStep`, and last `Save` or `Discard`.
  struct Action {
    enum class Type {
      Prepare,
      Open,
      TakeStep,  ///< the step that is beginning is one of the window's own
      Save,      ///< only after `Open`
      Discard,
      Skip,  ///< has no window: one was due, and too many wait to be saved
    };
    Type type;
    ClientId client;
    WindowId window;
  };
  using Actions = std::vector<Action>;

  /// What a client wants of one step. Clients that want nothing may stay silent.
  struct Vote {
    ClientId client;
    GroupId group;
    StepAction action;
  };

  static constexpr size_t kMostUnsaved = 1024;
  /// A kind that ends in its warm-up leaves a window behind, and a program may have many kinds.
  static constexpr size_t kMostWarmingUp = 64;

  /// Opens a window that lasts until `close`. A provisional one is discarded as soon as a vote of
  /// its group opens a window.
  Actions open(ClientId client, GroupId group, bool isProvisional);
  /// Ends the client's windows.
  Actions close(ClientId client, Disposition disposition);
  Actions discard(WindowId window);

  Actions beginStep(StepId step, KindId kind, const std::vector<Vote>& votes);
  Actions endStep(StepId step);
  /// The kind's counter went back, so its windows take no more steps and the numbers can recur.
  Actions rewind(KindId kind);

  /// Saves what is open. Votes open no window afterwards.
  Actions exit();
  /// Discards what is open. No window opens afterwards.
  Actions fail();

  /// Tells it how many windows wait to be saved.
  void setUnsaved(size_t count) { unsaved_ = count; }

  /// For steps that may turn out to be none. A provisional window then stays until the first step
  /// of the one that replaces it has ended.
  void setStepsUnsure(bool areUnsure) { areStepsUnsure_ = areUnsure; }

  /// Whether no window is warming up or open.
  bool isIdle() const { return windows_.empty(); }
  bool hasExited() const { return state_ == State::Exited; }
  bool takesVotes() const { return state_ == State::Running; }

 private:
  enum class State { Running, Exited, Failed };
  enum class Phase {
    WarmingUp,
    TakingSteps,
    AwaitingSteps,  ///< it has all its steps, and closes when they have ended
    Continuous,
    Provisional,
  };

  struct Window {
    WindowId id;
    ClientId client;
    GroupId group;
    Phase phase;
    KindId kind = 0;  ///< of its own steps; 0 if it follows none
    bool hasSeenSteps = false;
    std::vector<StepId> openSteps{};
  };

  template <class Predicate>
  void endWhere(Predicate predicate, Disposition disposition, Actions& actions);
  void endFinished(Actions& actions);
  void discardProvisional(GroupId group, Actions& actions);
  void stopTakingSteps(KindId kind, const std::vector<Vote>& votes);
  void apply(const Vote& vote, StepId step, KindId kind, Actions& actions);
  Window* findTaking(ClientId client, KindId kind);
  Window& prepare(Window window, Actions& actions);

  State state_ = State::Running;
  std::vector<Window> windows_;  ///< oldest first
  WindowId lastWindow_ = 0;
  size_t unsaved_ = 0;
  bool areStepsUnsure_ = false;
};

}  // namespace autoprof
