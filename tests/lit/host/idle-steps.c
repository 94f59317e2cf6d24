// A step outside a window takes no lock and makes no system call, however it is marked. Only the
// first of a kind or of a thread may, and those that warm up, open or close a window.
// REQUIRES: ptrace
// NO-SANITIZERS: they take locks and make system calls of their own
// RUN: %enter && %build %s -o program && %build-spy && %build-tracer
// DEFINE: %{watched} = ./tracer env LD_PRELOAD=./spy.so ./program
//
// RUN: %profile AUTOPROF_STEPS=5:8 %{watched} any:1 idle:3 any:5 idle:300 threads:300
// RUN: %has-calls out work=9
// RUN: %profile AUTOPROF_STEPS=2000:2003 %{watched} any:1 threads:300 idle:700 any:200 threads:300
// RUN: %has-calls out work=9
// RUN: %profile AUTOPROF_SCHEDULE=wait=20,warmup=1,active=2 %{watched} any:1 idle:19 any:4 idle:19 any:4 idle:19
// RUN: %profile AUTOPROF_SCHEDULE=skip_first=9,wait=2000,active=1 %{watched} any:1 idle:99 threads:300
// RUN: %profile AUTOPROF_STEPS=other=5:8 %{watched} any:1 idle:300 threads:300
// RUN: %profile AUTOPROF_STEPS=off %{watched} any:1 idle:300 threads:300 capture:1 any:1 idle:300
// RUN: %profile AUTOPROF_LISTEN=unix %{watched} any:1 idle:300 threads:300
// RUN: %profile AUTOPROF_CAPTURES=eval %{watched} any:1 idle:300 threads:300
//
// Each of the two checks does notice the steps that open and close a window.
// RUN: %profile AUTOPROF_STEPS=5:8 not ./tracer ./program any:1 idle:9 2>&1 | grep 'was not expected'
// RUN: %profile AUTOPROF_STEPS=5:8 not env LD_PRELOAD=./spy.so ./program any:1 idle:9 2>&1 | grep 'spy: '
#include <autoprof/autoprof.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "Inputs/require.h"
#include "Inputs/spy.h"
#include "Inputs/tracer.h"

AUTOPROF_RANGE static void work(void) {}

AUTOPROF_STEP_NAMED("marked") static void markedStep(void) {
  work();
}

static void takeSteps(long count, int areIdle) {
  void (*expect)(const char*) = areIdle ? spyExpectNoLock : NULL;
  if (areIdle) close(kExpectNoSystemCall);
  for (long i = 0; i < count; ++i) {
    if (expect) expect("in autoprof_next_step");
    autoprof_next_step("loose");
    if (expect) expect("in a scoped step");
    const autoprof_token step = autoprof_step_begin("scoped");
    if (expect) expect("in a marked step");
    markedStep();
    if (expect) expect("at the end of a scoped step");
    autoprof_step_end(step);
    if (expect) expect(NULL);
  }
  if (areIdle) close(kAllowSystemCalls);
}

static void* stepOnThread(void* count) {
  takeSteps(1, 0);
  takeSteps((long)count, 1);
  return NULL;
}

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    const long count = atol(strchr(argv[i], ':') + 1);
    if (strstr(argv[i], "threads")) {
      pthread_t threads[4];
      for (int t = 0; t < 4; ++t)
        REQUIRE(pthread_create(&threads[t], NULL, stepOnThread, (void*)count) == 0);
      for (int t = 0; t < 4; ++t) pthread_join(threads[t], NULL);
    } else if (strstr(argv[i], "capture")) {
      autoprof_capture* capture = autoprof_capture_begin("capture", NULL, 0);
      takeSteps(count, 0);
      autoprof_capture_end(capture);
      autoprof_capture_free(capture);
    } else {
      takeSteps(count, strstr(argv[i], "idle") != NULL);
    }
  }
}
