// A step may end on another thread than the one that began it, which may be gone by then.
// RUN: %enter && %build %s -o program
// RUN: for way in ends-elsewhere begins-elsewhere both-elsewhere ends-in-own-step; do \
// RUN:   %profile AUTOPROF_STEPS=request=5:8 ./program $way 2>err && not grep . err \
// RUN:   && %show-trace out >tree && grep -o 'ProfilerStep.*' tree | sort | FileCheck %s --match-full-lines \
// RUN:   && not grep unmatched_ends tree && %has-calls out handle=3 || exit 1; done
// CHECK-NOT:  {{.+}}
// CHECK:      ProfilerStep#5
// CHECK-NEXT: ProfilerStep#6
// CHECK-NEXT: ProfilerStep#7
// CHECK-NOT:  {{.+}}
//
// RUN: %profile AUTOPROF_SCHEDULE=wait=8,active=2 ./program ends-elsewhere && %has-calls out handle=20
#include <autoprof/autoprof.h>
#include <pthread.h>
#include <string.h>

#include "Inputs/require.h"

static autoprof_token request;

AUTOPROF_RANGE static void handle(void) {}

static void* begin(void* unused) {
  request = autoprof_step_begin("request");
  return unused;
}

static void* end(void* unused) {
  handle();
  autoprof_step_end(request);
  return unused;
}

// The token must not be taken for that of the step which this thread has open.
static void* endInOwnStep(void* unused) {
  const autoprof_token own = autoprof_step_begin("own");
  end(unused);
  autoprof_step_end(own);
  return unused;
}

static void call(void* (*function)(void*), int isElsewhere) {
  if (!isElsewhere) {
    function(NULL);
    return;
  }
  pthread_t thread;
  REQUIRE(pthread_create(&thread, NULL, function, NULL) == 0);
  pthread_join(thread, NULL);
}

int main(int argc, char** argv) {
  const char* way = argv[argc - 1];
  for (int i = 0; i < 100; ++i) {
    call(begin, !strstr(way, "ends"));
    call(strstr(way, "own") ? endInOwnStep : end, !strstr(way, "begins"));
  }
  REQUIRE(autoprof_get_step_counter("request") == 100);
}
