// The host's fork handlers see and keep their own signal mask. While on_trace_ready runs, setuid,
// which waits for every thread, returns.
// NO-SANITIZERS: the handlers are registered before they start
// RUN: %enter && %build %s -o program
// RUN: %profile AUTOPROF_STEPS=1:2 \
// RUN:   AUTOPROF_ON_TRACE_READY='touch started; while [ ! -e done ]; do sleep 0.05; done; :' ./program
#include <autoprof/autoprof.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "Inputs/require.h"

static int isBlocked(int number) {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, NULL, &mask);
  return sigismember(&mask, number);
}

static void inParent(void) {
  REQUIRE(!isBlocked(SIGUSR1));
}

static void inChild(void) {
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, NULL);
}

// Handlers that are older than the runtime's run between those.
static void registerHandlers(void) {
  pthread_atfork(NULL, inParent, inChild);
}
__attribute__((section(".preinit_array"),
               used)) static void (*const early)(void) = registerHandlers;

int main(void) {
  sigset_t mask;
  sigemptyset(&mask);
  sigaddset(&mask, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &mask, NULL);
  if (fork() == 0) _exit(isBlocked(SIGTERM));
  int status = 1;
  REQUIRE(wait(&status) > 0 && status == 0);

  for (int step = 0; step < 3; ++step) autoprof_next_step("step");
  while (access("started", F_OK) != 0) usleep(1000);
  REQUIRE(seteuid(geteuid()) == 0);
  return creat("done", 0600) < 0;
}
