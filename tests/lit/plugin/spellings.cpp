// Every spelling of the attributes gives its range or step, with the file and line of the function.
// RUN: %clangxx %plugin -std=c++17 -Wall -Wextra -Werror %s -o %t
// RUN: %trace %t --arg line | %match %s
// RUN: %trace %t --arg file | FileCheck %s --check-prefix=FILE
// FILE: scoped file="{{.*}}/spellings.cpp"

#include <autoprof/attributes.h>

#define PREFIX "from "

// clang-format off
#line 100
[[autoprof::range]] void scoped() {}
[[autoprof::range("named")]] void scopedNamed() {}
[[nodiscard, autoprof::range(PREFIX "macro"), gnu::noinline]] int amongOthers() { return 0; }
[[using autoprof: range("using")]] void usingPrefix() {}
__attribute__((autoprof_range)) void gnu() {}
__attribute__((autoprof_range("gnu \"quoted\""))) void gnuNamed() {}
AUTOPROF_RANGE void macro() {}
AUTOPROF_RANGE_NAMED("macro named") void macroNamed() {}
AUTOPROF_RANGE AUTOPROF_SKIP void skipped() {}
AUTOPROF_CAPTURE void captured() {}
[[autoprof::capture("request")]] void capturedNamed() {}
[[autoprof::step]] void step() {}
AUTOPROF_STEP_NAMED("eval") void eval() {}
[[autoprof::step("train"), autoprof::range("inner")]] void both() {}
// clang-format on

int main() {
  scoped();
  scopedNamed();
  (void)amongOthers();
  usingPrefix();
  gnu();
  gnuNamed();
  macro();
  macroNamed();
  skipped();
  captured();
  capturedNamed();
  step();
  eval();
  both();
}

//      CHECK:  scoped line=100
// CHECK-NEXT:  named line=101
// CHECK-NEXT:  from macro line=102
// CHECK-NEXT:  using line=103
// CHECK-NEXT:  gnu line=104
// CHECK-NEXT:  gnu "quoted" line=105
// CHECK-NEXT:  macro line=106
// CHECK-NEXT:  macro named line=107
// CHECK-NEXT:  captured line=109
// CHECK-NEXT:  request line=110
// CHECK-NEXT:  ProfilerStep#0 line=111
// CHECK-NEXT:  eval#0 line=112
// CHECK-NEXT:  train#0 line=113
// CHECK-NEXT:    inner line=113
