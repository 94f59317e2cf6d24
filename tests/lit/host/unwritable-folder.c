// A folder that cannot be written is reported at start-up with its true cause, so that a
// long job does not run up to its window in vain.
// RUN: %enter && %clang %plugin %s -o program && mkdir -m 555 locked && touch file
// DEFINE: %{run} = %t/program without-privileges env AUTOPROF_STEPS=5:8
// DEFINE: %{check} = FileCheck %s --implicit-check-not='No such file' --check-prefixes=CHECK,$cause
//
// RUN: cause=DENIED
// RUN: (cd locked && %{run} %t/program 2>&1) | %{check}
// RUN: %{run} AUTOPROF_DIR=locked %t/program 2>&1 | %{check}
// RUN: %{run} AUTOPROF_DIR=locked/deep/below %t/program 2>&1 | %{check}
// RUN: cause=FILE
// RUN: %{run} AUTOPROF_DIR=file/below %t/program 2>&1 | %{check}
// DENIED: autoprof: {{.*}}locked{{.*}}Permission denied
// FILE: autoprof: {{.*}}file{{.*[Nn]ot a (directory|folder)}}
// CHECK: step 1
// CHECK: step 9
//
// The check leaves nothing behind in a folder that can be written.
// RUN: mkdir open && (cd open && env AUTOPROF_STEPS=50 ../program) && ls -A open | count 0
#include <autoprof/attributes.h>
#include <linux/capability.h>
#include <sys/prctl.h>

#include "Inputs/require.h"

int main(int argc, char** argv) {
  if (argc > 2) {
    // Root may write anywhere, unless it gives up this capability.
    REQUIRE(geteuid() != 0 || prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE) == 0);
    REQUIRE(execvp(argv[2], argv + 2) == 0);
  }
  AUTOPROF_STEP for (int step = 0; step < 10; ++step) dprintf(STDERR_FILENO, "step %d\n", step);
}
