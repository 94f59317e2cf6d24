// A mark that a jump would bypass is left out with a warning. Other jumps make no difference.
// RUN: %clangxx %plugin -fsyntax-only -Xclang -verify %s
// RUN: %clangxx %plugin -O0 -Werror %s -o %t && %trace %t | %match %s
// RUN: %clangxx %plugin -O2 -Werror %s -o %t && %trace %t | %match %s

#include <cstdio>

// clang-format off
int jumpsIn(int value) {
  if (value > 0) goto inside;
  [[autoprof::range]] {  // expected-warning {{a goto or a case label jumps into it}}
    value = 100;
  inside:
    ++value;
  }
  return value;
}

int duffsDevice(int count) {
  int done = 0;
  switch (count % 2) {
    case 0: [[autoprof::range]] do {  // expected-warning {{a goto or a case label jumps into it}}
      ++done;
      [[fallthrough]];
    default: ++done;
    } while (done < count);
  }
  return done;
}

int computedGotoOut(int value) {
  void* const labels[] = {&&zero, &&one};
  [[autoprof::range]] { goto* labels[value]; }  // expected-warning {{may jump out of it}}
zero: return 0;
one: return 1;
}

int asmGotoOut() {
  [[autoprof::range]] { asm goto("" :::: out); }  // expected-warning {{may jump out of it}}
  return 1;
out: return 0;
}

int countDown(int value) {
  if (value == 0) return 0;
  // expected-warning@+1 {{a musttail call leaves it}}
  [[autoprof::range]] { [[clang::musttail]] return countDown(value - 1); }
}

int staysInside(int value) {
  [[autoprof::range("inside")]] {
    void* const labels[] = {&&again, &&done};
  again:
    switch (value) { case 1: value = 5; goto again; default: break; }
    goto* labels[++value > 7];
  done:;
  }
  return value;
}

[[autoprof::range, gnu::naked]] void naked() {  // expected-warning {{'naked' is not instrumented}}
  asm("ret");
}

int main(int one, char** /*arguments*/) {
  std::printf("%d %d %d %d %d %d\n", jumpsIn(one), duffsDevice(5 * one), computedGotoOut(one),
              asmGotoOut(), countDown(one), staysInside(one));
}

//      CHECK:2 5 1 1 0 8
//      CHECK:lost: none
// CHECK-NEXT:thread {{.*}}
// CHECK-NEXT:  inside
//  CHECK-NOT:{{.+}}
