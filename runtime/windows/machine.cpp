#include "windows/machine.h"

#include <algorithm>

namespace autoprof {
namespace {

using Type = WindowMachine::Action::Type;

bool records(StepAction action) {
  return action == StepAction::Record || action == StepAction::RecordAndSave;
}

StepAction voteOf(ClientId client, const std::vector<WindowMachine::Vote>& votes) {
  for (const WindowMachine::Vote& vote : votes) {
    if (vote.client == client) return vote.action;
  }
  return StepAction::None;
}

}  // namespace

template <class Predicate>
void WindowMachine::endWhere(Predicate predicate, Disposition disposition, Actions& actions) {
  for (auto window = windows_.begin(); window != windows_.end();) {
    if (!predicate(*window)) {
      ++window;
      continue;
    }
    const bool isWanted = disposition == Disposition::Save ||
                          (disposition == Disposition::SaveIfItHasSteps && window->hasSeenSteps);
    // A window that never left its warm-up has seen no step.
    const bool hasContent = window->kind == 0 || window->hasSeenSteps;
    actions.push_back(
        {isWanted && hasContent ? Type::Save : Type::Discard, window->client, window->id});
    window = windows_.erase(window);
  }
}

void WindowMachine::endFinished(Actions& actions) {
  const auto isFinished = [](const Window& window) {
    return window.phase == Phase::AwaitingSteps && window.openSteps.empty();
  };
  endWhere(isFinished, Disposition::Save, actions);
}

WindowMachine::Window& WindowMachine::prepare(Window window, Actions& actions) {
  window.id = ++lastWindow_;
  actions.push_back({Type::Prepare, window.client, window.id});
  return windows_.emplace_back(std::move(window));
}

WindowMachine::Actions WindowMachine::open(ClientId client, GroupId group, bool isProvisional) {
  if (state_ == State::Failed) return {};
  if (unsaved_ >= kMostUnsaved) return {{Type::Skip, client, 0}};
  Actions actions;
  const Phase phase = isProvisional ? Phase::Provisional : Phase::Continuous;
  const WindowId window = prepare({0, client, group, phase}, actions).id;
  actions.push_back({Type::Open, client, window});
  return actions;
}

WindowMachine::Actions WindowMachine::close(ClientId client, Disposition disposition) {
  Actions actions;
  endWhere([&](const Window& window) { return window.client == client; }, disposition, actions);
  return actions;
}

WindowMachine::Actions WindowMachine::discard(WindowId window) {
  Actions actions;
  endWhere([&](const Window& other) { return other.id == window; }, Disposition::Discard, actions);
  return actions;
}

WindowMachine::Actions WindowMachine::beginStep(StepId step, KindId kind,
                                                const std::vector<Vote>& votes) {
  Actions actions;
  stopTakingSteps(kind, votes);
  endFinished(actions);
  for (const Vote& vote : votes) {
    if (takesVotes() && vote.action != StepAction::None) apply(vote, step, kind, actions);
  }

  size_t warmingUp = 0;
  for (Window& window : windows_) {
    warmingUp += window.phase == Phase::WarmingUp;
    window.hasSeenSteps |= window.phase != Phase::WarmingUp && window.phase != Phase::AwaitingSteps;
  }
  const auto isSurplus = [&](const Window& window) {
    return window.phase == Phase::WarmingUp && warmingUp-- > kMostWarmingUp;
  };
  endWhere(isSurplus, Disposition::Discard, actions);
  return actions;
}

void WindowMachine::stopTakingSteps(KindId kind, const std::vector<Vote>& votes) {
  for (Window& window : windows_) {
    if (window.kind != kind) continue;
    const StepAction action = voteOf(window.client, votes);
    const bool goesOn =
        records(action) || (action == StepAction::Warmup && window.phase == Phase::WarmingUp);
    if (!goesOn) window.phase = Phase::AwaitingSteps;
  }
}

WindowMachine::Window* WindowMachine::findTaking(ClientId client, KindId kind) {
  for (Window& window : windows_) {
    if (window.client == client && window.kind == kind && window.phase != Phase::AwaitingSteps) {
      return &window;
    }
  }
  return nullptr;
}

void WindowMachine::apply(const Vote& vote, StepId step, KindId kind, Actions& actions) {
  if (!findTaking(vote.client, kind)) {
    if (unsaved_ >= kMostUnsaved) {
      if (vote.action == StepAction::RecordAndSave) actions.push_back({Type::Skip, vote.client, 0});
      return;
    }
    prepare({0, vote.client, vote.group, Phase::WarmingUp, kind}, actions);
  }
  if (!records(vote.action)) return;

  // First, as the window that takes its place may need the buffer.
  if (!areStepsUnsure_) discardProvisional(vote.group, actions);

  Window& window = *findTaking(vote.client, kind);
  if (window.phase == Phase::WarmingUp) actions.push_back({Type::Open, vote.client, window.id});
  actions.push_back({Type::TakeStep, vote.client, window.id});
  window.openSteps.push_back(step);
  window.hasSeenSteps = true;
  window.phase = vote.action == StepAction::Record ? Phase::TakingSteps : Phase::AwaitingSteps;
}

void WindowMachine::discardProvisional(GroupId group, Actions& actions) {
  const auto isReplaced = [&](const Window& window) {
    return window.phase == Phase::Provisional && window.group == group;
  };
  endWhere(isReplaced, Disposition::Discard, actions);
}

WindowMachine::Actions WindowMachine::endStep(StepId step) {
  std::vector<GroupId> confirmed;
  for (Window& window : windows_) {
    std::vector<StepId>& steps = window.openSteps;
    const auto ended = std::remove(steps.begin(), steps.end(), step);
    if (areStepsUnsure_ && ended != steps.end()) confirmed.push_back(window.group);
    steps.erase(ended, steps.end());
  }
  Actions actions;
  for (const GroupId group : confirmed) discardProvisional(group, actions);
  endFinished(actions);
  return actions;
}

WindowMachine::Actions WindowMachine::rewind(KindId kind) {
  stopTakingSteps(kind, {});
  Actions actions;
  endFinished(actions);
  return actions;
}

WindowMachine::Actions WindowMachine::exit() {
  if (state_ == State::Running) state_ = State::Exited;
  Actions actions;
  endWhere([](const Window&) { return true; }, Disposition::Save, actions);
  return actions;
}

WindowMachine::Actions WindowMachine::fail() {
  state_ = State::Failed;
  Actions actions;
  endWhere([](const Window&) { return true; }, Disposition::Discard, actions);
  return actions;
}

}  // namespace autoprof
