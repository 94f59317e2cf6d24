// Steps go on while the writer is stuck, and its windows are saved once it is free.
// NO-TSAN: its own thread keeps a process alive after main calls pthread_exit
// RUN: %build-c %s && %profile AUTOPROF_QUIET=1 AUTOPROF_SCHEDULE=active=1 %t
// RUN: %show-trace %t.out | grep ProfilerStep | count 20
#include <autoprof/autoprof.h>
#include <pthread.h>

static pthread_mutex_t stall = PTHREAD_MUTEX_INITIALIZER;

static void ready(const char* path, void* context) {
  (void)path;
  pthread_mutex_lock(context);
  pthread_mutex_unlock(context);
}

AUTOPROF_STEP static void step(void) {}

int main(void) {
  autoprof_set_trace_ready(ready, &stall);
  pthread_mutex_lock(&stall);
  for (int i = 0; i < 20; ++i) step();
  pthread_mutex_unlock(&stall);
  // The runtime's threads must not keep the process alive.
  pthread_exit(NULL);
}
