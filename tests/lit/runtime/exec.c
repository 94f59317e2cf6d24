// A program that is started from inside a window inherits no descriptor, blocked signal or ignored
// signal from autoprof, and has windows of its own. A process that replaces itself loses its open
// window, and leaves no part of it behind.
// RUN: %build-c %s && %t > %t.plain
// RUN: %profile AUTOPROF_NAME=n AUTOPROF_STEPS=1 AUTOPROF_TRIGGER=crash,term %t | diff %t.plain -
// RUN: count 4 < %t.plain
// RUN: %show-trace %t.out | FileCheck %s --implicit-check-not=launch
// RUN: find %t.out -type f | count 8
// CHECK-COUNT-4: launched
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <autoprof/autoprof.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void listDescriptors(void) {
  for (int number = 0; number < 256; ++number) {
    if (fcntl(number, F_GETFD) != -1) printf("open %d, ", number);
  }
}

AUTOPROF_RANGE static void launched(void) {
  sigset_t blocked;
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  for (int number = 1; number < 32; ++number) {
    struct sigaction action = {0};
    sigaction(number, NULL, &action);
    if (sigismember(&blocked, number)) printf("blocked %d, ", number);
    if (action.sa_handler == SIG_IGN) printf("ignored %d, ", number);
  }
  puts("done");
}

static void await(pid_t child) {
  int status = -1;
  if (child == 0 || waitpid(child, &status, 0) < 0 || status != 0) _exit(1);
}

AUTOPROF_RANGE static void launch(char* program) {
  char* arguments[] = {program, "launched", NULL};
  pid_t child = fork();
  if (child == 0) execv(program, arguments);
  await(child);
  child = vfork();  // NOLINT: hosts do call it
  if (child == 0) execv(program, arguments);
  await(child);
  posix_spawn(&child, program, NULL, NULL, arguments, environ);
  await(child);
  execv(program, arguments);
}

int main(int argc, char** argv) {
  // Its own window may open hardware counters, which are not inherited.
  if (argc > 1) listDescriptors();
  autoprof_next_step(NULL);
  autoprof_next_step(NULL);
  argc > 1 ? launched() : launch(argv[0]);
}
