// The C API works with GCC and no plugin, leaves errno alone, and compiles away.
// RUN: rm -rf %t.out && %gcc -std=c99 -Wall -Wextra -Wpedantic -Werror %s %link-runtime -o %t
// RUN: %profile AUTOPROF_STEPS=0 AUTOPROF_NAME=n %t 2>%t.err | FileCheck %s --check-prefix=OUT
// RUN: FileCheck %s --check-prefix=ERR < %t.err
// RUN: %show-trace %t.out --top distributedInfo | FileCheck %s
// RUN: %gcc -std=c99 -Wall -Wextra -Wpedantic -Werror -DAUTOPROF_DISABLE %s -o %t.off
// RUN: %profile AUTOPROF_STEPS=0 %t.off 2>&1 | not grep autoprof:
#include <autoprof/autoprof.h>
#include <errno.h>
#include <stdio.h>

static void ready(const char* path, void* context) {
  printf("%s %s\n", (const char*)context, path);
}

static void work(void) {
  static autoprof_site site = AUTOPROF_SITE_INIT("fixed");
  const autoprof_token range = autoprof_range_begin(&site);
  autoprof_range_end(range);
}

static void epoch(void) {
  for (int i = 0; i < 4; ++i) {
    autoprof_next_step(NULL);
    work();
  }
  autoprof_finish_step(NULL);
}

int main(void) {
  // OUT:      -1 steps="9:2": step range "9:2" is empty
  // OUT-NEXT: 0
  // OUT-NEXT: 101:103
  const int status = autoprof_set_option("steps", "9:2");
  printf("%d %s\n%s\n", status, autoprof_last_error(), autoprof_get_option("steps"));
  autoprof_set_option("steps", "101:103");
  puts(autoprof_get_option("steps"));
  autoprof_set_rank(3, 8);
  autoprof_set_trace_ready(ready, "ready");

  errno = EDOM;
  autoprof_set_step_counter(NULL, 100);
  autoprof_pause_steps();
  epoch();
  autoprof_resume_steps();
  epoch();

  // As after going back to a checkpoint.
  autoprof_set_step_counter(NULL, 102);
  autoprof_next_step(NULL);
  autoprof_range_pop();
  autoprof_range_pop();
  work();
  autoprof_finish_step(NULL);
  autoprof_flush();
  // OUT-NEXT: ready {{.*}}/n-step-101/rank3.{{[0-9]+}}.pt.trace.json.gz
  // OUT-NEXT: ready {{.*}}/n-step-102/rank3.
  // OUT-NEXT: next 103, errno kept 1
  printf("next %d, errno kept %d\n", (int)autoprof_get_step_counter(NULL), errno == EDOM);
  return 0;
}

// ERR:     a range was ended on a thread that had not begun it
// ERR-NOT: a range was ended

// CHECK:      trace n-step-101
// CHECK:      "rank": 3, "world_size": 8
// CHECK:      ProfilerStep#101
// CHECK-NEXT:   fixed
// CHECK-NEXT: ProfilerStep#102
// CHECK-NEXT:   fixed
// CHECK-NEXT: trace n-step-102
// CHECK:      lost: unmatched_ends=2
// CHECK:      ProfilerStep#102
// CHECK-NEXT:   fixed
// CHECK-NOT:  trace
