// A signal handler's range is either recorded or counted, wherever the signal lands.
// RUN: %build-c %s && %profile AUTOPROF_STEPS=all AUTOPROF_OUTPUTS=summary AUTOPROF_BUFFER_MB=4096 %t > %t.txt
// RUN: cat %t.txt %t.out/*/*/*.summary.txt | %python %S/Inputs/check_signals.py
#include <autoprof/autoprof.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

static volatile sig_atomic_t handled;

AUTOPROF_RANGE static void handler(int signal) {
  (void)signal;
  ++handled;
}

AUTOPROF_RANGE static void work(void) {}

int main(void) {
  signal(SIGALRM, handler);
  struct itimerval timer = {{0, 100}, {0, 100}};
  setitimer(ITIMER_REAL, &timer, NULL);
  long calls = 0;
  for (; handled < 200; ++calls) work();
  timer = (struct itimerval){0};
  setitimer(ITIMER_REAL, &timer, NULL);
  printf("%ld %d\n", calls, handled);
}
