#include "log/signal_stack.h"

#include <csignal>

#include "log/arena.h"

namespace autoprof {
namespace {

// Ample, as the host's handlers that ask for such a stack now run on it too. It is never touched
// before.
constexpr size_t kStackBytes = size_t{256} << 10U;

stack_t currentStack() {
  stack_t stack{};
  sigaltstack(nullptr, &stack);
  return stack;
}

}  // namespace

std::atomic<bool> wantsSignalStacks{false};

void provideSignalStack(Lane& lane) {
  lane.hasSignalStack = true;
  if (!(currentStack().ss_flags & SS_DISABLE)) return;
  if (!lane.signalStack) lane.signalStack = mapMemory(kStackBytes);
  const stack_t stack{lane.signalStack, 0, kStackBytes};
  if (lane.signalStack) sigaltstack(&stack, nullptr);
}

void takeBackSignalStack(Lane& lane) {
  if (!lane.signalStack || currentStack().ss_sp != lane.signalStack) return;
  const stack_t none{nullptr, SS_DISABLE, 0};
  // A thread that is running on it must keep it.
  if (sigaltstack(&none, nullptr) != 0) lane.signalStack = nullptr;
}

}  // namespace autoprof
