// A jump out of a signal handler is survived at whichever instruction of an event it comes. The
// processor's trap flag runs the event one instruction at a time, and each pass jumps a little later.
// REQUIRES: x86-64
// NO-SANITIZERS: the jumps would leave their own code too
// RUN: %enter && %build -mno-red-zone %s -o program
// RUN: for event in range mark step; do \
// RUN:   %profile AUTOPROF_STEPS=outer=1 ./program $event >passes 2>err && not grep . err \
// RUN:   && %has-calls out afterJump=$(cat passes) && %show-trace out >tree || exit 1; done
//
// A step outside a window is left in the same way, and a later window is whole.
// RUN: %profile AUTOPROF_STEPS=outer=2 ./program step && %has-calls out lastStep=1
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <autoprof/autoprof.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

#include "Inputs/require.h"

enum { kTrapFlag = 0x100 };

static sigjmp_buf landing;
static volatile long instructionsLeft;

static void onTrap(int number, siginfo_t* info, void* context) {
  if (--instructionsLeft <= 0) siglongjmp(landing, 1);
  // No signal can come while signals are blocked, and a trap would then be fatal.
  greg_t* registers = ((ucontext_t*)context)->uc_mcontext.gregs;
  const int isSystemCall = memcmp((const void*)registers[REG_RIP], "\x0f\x05", 2) == 0;
  if (isSystemCall && registers[REG_RAX] == SYS_rt_sigprocmask) registers[REG_EFL] &= ~kTrapFlag;
}

AUTOPROF_RANGE static void range(void) {}

static void mark(void) {
  autoprof_mark("a mark");
}

AUTOPROF_STEP_NAMED("inner") static void step(void) {}

AUTOPROF_RANGE static void afterJump(void) {}

AUTOPROF_RANGE static void lastStep(void) {}

// Returns whether the event ended within that many instructions.
static int endsWithin(void (*volatile event)(void), long instructions) {
  instructionsLeft = instructions;
  if (sigsetjmp(landing, 1)) return 0;
  __asm__ volatile("pushfq; orq %0, (%%rsp); popfq" : : "i"(kTrapFlag) : "memory", "cc");
  event();
  __asm__ volatile("pushfq; andq %0, (%%rsp); popfq" : : "i"(~kTrapFlag) : "memory", "cc");
  return 1;
}

static void jumpAtEachInstruction(void (*event)(void)) {
  // The first call is left whole, as it may bind symbols.
  event();
  int passes = 0;
  // The stride grows, since the work would otherwise be the square of a long event's length.
  for (long instructions = 1, hasEnded = 0; !hasEnded; instructions += 1 + instructions / 64) {
    hasEnded = endsWithin(event, instructions);
    afterJump();
    ++passes;
  }
  REQUIRE(passes > 10);
  printf("%d\n", passes);
}

int main(int argc, char** argv) {
  void (*event)(void) = strcmp(argv[argc - 1], "mark") == 0 ? mark : range;
  if (strcmp(argv[argc - 1], "step") == 0) event = step;
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = onTrap, .sa_flags = SA_SIGINFO}, NULL);
  AUTOPROF_STEP_NAMED("outer") for (int outer = 0; outer < 3; ++outer) {
    if (outer == 1) jumpAtEachInstruction(event);
    if (outer == 2) lastStep();
  }
}
