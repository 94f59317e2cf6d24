// Each outermost call of a matching function is a window.
// RUN: %build %s
// RUN: %profile AUTOPROF_NAME=n AUTOPROF_CAPTURES='eval*' %t
// RUN: %show-trace %t.out | grep -v -e lost -e thread | FileCheck %s --strict-whitespace --match-full-lines
// RUN: %profile AUTOPROF_CAPTURES=serve %t 2>&1 | FileCheck %s --check-prefix=NONE
// NONE: autoprof: captures="serve" matched no call: those that ran are "evaluate", "other"

[[autoprof::capture]] void other() {}

[[autoprof::capture("evaluate")]] void run(int depth) {
  if (depth > 0) run(depth - 1);
  if (depth == 0) other();
}

int main() {
  other();
  run(1);
  run(0);
}

//      CHECK:trace n-evaluate-0
// CHECK-NEXT:  evaluate
// CHECK-NEXT:    evaluate
// CHECK-NEXT:      other
// CHECK-NEXT:trace n-evaluate-1
// CHECK-NEXT:  evaluate
// CHECK-NEXT:    other
//  CHECK-NOT:{{.+}}
