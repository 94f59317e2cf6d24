// Two processes take turns through pipes. In the merged trace their turns are still in order.

// RUN: rm -rf %t && mkdir %t && cd %t && mkfifo ping pong
// RUN: %gcc %s %link-runtime -o program
// RUN: export AUTOPROF_STEPS=all AUTOPROF_RUN_ID=job AUTOPROF_QUIET=1
// RUN: sh -c './program 0 > ping < pong & ./program 1 < ping > pong && wait $!'
// RUN: %autoprof merge -o merged.json.gz 2>&1 | FileCheck %s --check-prefix=SAID
// RUN: %python %S/Inputs/show_merged.py merged.json.gz autoprof-out | FileCheck %s

// SAID-NOT: warning
// SAID: merged 2 traces into merged.json.gz

// CHECK:      process rank 0: program
// CHECK-NEXT: process rank 1: program
// CHECK-NEXT: order 0 1 0 1 0 1
// CHECK-NEXT: {{[1-9][0-9]*}} events kept, 0 arrows

// Its own output may be replaced, is not taken for a rank, and is plain without the ending.
// RUN: %autoprof merge -o merged.json.gz
// RUN: cd autoprof-out/job/* && %autoprof merge . -o all.json
// RUN: %autoprof merge . -o - | cmp - all.json
// RUN: not %autoprof merge all.json -o again.json 2>&1 | FileCheck %s --check-prefix=MERGED
// MERGED: all.json is merged already

// RUN: cp rank0.*.gz before
// RUN: not %autoprof merge rank1.*.gz -o rank0.*.gz 2>&1 | FileCheck %s --check-prefix=KEPT
// RUN: not %autoprof merge . -o rank0.*.gz 2>&1 | FileCheck %s --check-prefix=KEPT
// RUN: cmp rank0.*.gz before
// KEPT: rank0.{{.*}} exists, and merge replaces only its own output

// RUN: not %autoprof merge . 2>&1 | FileCheck %s --check-prefix=NO-OUTPUT
// NO-OUTPUT: add `-o merged.json.gz`

#include <autoprof/autoprof.h>
#include <stdlib.h>
#include <unistd.h>

int main(int count, char** words) {
  const int rank = count > 1 ? atoi(words[1]) : 0;
  char token = 0;
  autoprof_set_rank(rank, 2);
  for (int turn = 0; turn < 3; ++turn) {
    if ((rank == 1 || turn > 0) && read(STDIN_FILENO, &token, 1) != 1) return 1;
    autoprof_range_push("turn");
    autoprof_range_pop();
    if ((rank == 0 || turn < 2) && write(STDOUT_FILENO, &token, 1) != 1) return 1;
  }
  return 0;
}
