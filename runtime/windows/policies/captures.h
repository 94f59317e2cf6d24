// The policies of windows that need no steps.
#pragma once

#include <string>

#include "support/text.h"
#include "windows/policy.h"

namespace autoprof {

/// `steps=all`, and what `steps=default` saves of a run that is too short for it.
class WholeRunPolicy final : public Policy {
 public:
  explicit WholeRunPolicy(Form form) : Policy(form) {}

  Window::Identity identify(const StepPosition* /*firstStep*/) override {
    return {"all", 0, false, true};
  }
  std::string announcement(const Window::Identity& /*window*/) const override {
    return form == Form::Provisional ? "" : "recording the whole run";
  }
};

/// A window over a scope of the program's. One from the API has options of its own, and the program
/// waits for its files.
class CapturePolicy final : public Policy {
 public:
  CapturePolicy(std::string name, int64_t number, std::shared_ptr<const Options> options)
      : Policy(Form::Continuous, std::move(options)), name_(std::move(name)), number_(number) {}

  Window::Identity identify(const StepPosition* /*firstStep*/) override {
    Window::Identity identity{name_, number_};
    identity.isAwaited = options != nullptr;
    return identity;
  }
  std::string announcement(const Window::Identity& /*window*/) const override {
    return "recording capture " + quote(name_);
  }
  bool outlivesExit() const override { return options != nullptr; }

 private:
  std::string name_;
  int64_t number_;
};

}  // namespace autoprof
