// A program with rights that its caller lacks ignores the variables, whether it would load the
// runtime or has linked it.
// REQUIRES: set-user-id
// NO-SANITIZERS: they cannot read their own options in such a program
// RUN: %build-c %s -DLINKED && %clang %plugin %s -o %t.loads
// DEFINE: %{asked} = %profile AUTOPROF_STEPS=all AUTOPROF_RUNTIME=%t.absent AUTOPROF_TYPO=1
// RUN: %{asked} %t 2>&1 | FileCheck %s --check-prefix=PLAIN && rm -r %t.out
// PLAIN: secure 0
//
// The linked one changes its group, as another user might not reach the library.
// RUN: chmod 700 %t %t.loads && chown 65534 %t.loads && chgrp 65534 %t && chmod u+s %t.loads && chmod g+xs %t
// RUN: (%{asked} %t.loads 2>&1; %{asked} %t 2>&1; rm %t.loads %t) | FileCheck %s --implicit-check-not=autoprof
// RUN: not ls %t.out
// CHECK-COUNT-2: secure 1
#include <autoprof/autoprof.h>
#include <stdio.h>
#include <sys/auxv.h>

AUTOPROF_RANGE int main(void) {
#ifdef LINKED
  autoprof_next_step(NULL);
#endif
  printf("secure %lu\n", getauxval(AT_SECURE));
}
