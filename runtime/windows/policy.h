// What everything that wants a window is to the window machine.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "options/options.h"
#include "windows/machine.h"
#include "windows/window.h"

namespace autoprof {

struct StepPosition {
  std::string_view kind;  ///< lives as long as the process
  KindId kindId;
  int64_t number;
  int64_t firstNumber;  ///< of this kind in this run
  /// The program's schedule callback is asked beforehand, as no lock may be held then.
  StepAction callbackAnswer = StepAction::None;
};

/// Says when one client wants windows, and what they are called. Every call is under the windows'
/// lock.
class Policy {
 public:
  enum class Form {
    Scheduled,    ///< `actionAt` chooses the steps
    Continuous,   ///< one window, for as long as the client stays
    Provisional,  ///< the same, until a scheduled window of its group opens
    Rolling,      ///< continuous, with a start that the policy moves; it is never saved itself
  };

  /// Null options stand for the process's: those at a window's start to record, and those at its
  /// end to save.
  explicit Policy(Form form, std::shared_ptr<const Options> options = nullptr, GroupId group = 0)
      : form(form), options(std::move(options)), group(group) {}
  virtual ~Policy() = default;

  virtual StepAction actionAt(const StepPosition& /*step*/) { return StepAction::None; }
  /// The first step from this one on for which `actionAt` must be asked, or kNoStep.
  virtual int64_t nextStepToAsk(const StepPosition& /*step*/) const { return kNoStep; }

  /// Names a window that is about to open. Only a scheduled one has a first step.
  virtual Window::Identity identify(const StepPosition* firstStep) = 0;
  /// What to say as it opens, if anything.
  virtual std::string announcement(const Window::Identity& /*window*/) const { return {}; }
  /// Whether its window is of use once exit has saved the others.
  virtual bool outlivesExit() const { return false; }

  /// For each step of any kind, and each of the client's windows that is open.
  virtual void onStepBegun(Window& /*window*/, const StepPosition& /*step*/, StepId /*id*/) {}
  /// May return a copy of the window, to be saved.
  virtual std::shared_ptr<Window> onStepEnded(Window& /*window*/, StepId /*id*/,
                                              const StepUsage& /*usage*/) {
    return nullptr;
  }

  const Form form;
  const std::shared_ptr<const Options> options;
  const GroupId group;
};

}  // namespace autoprof
