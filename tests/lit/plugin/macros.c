// Without the plugin the macros vanish, on any compiler and with no warning.
// DEFINE: %{strict} = -Wall -Wextra -Wpedantic -Werror -c %s -o %t.o && nm %t.o > %t.symbols && not grep autoprof %t.symbols
// RUN: %gcc -std=c99 %{strict}
// RUN: %gxx -x c++ %{strict}
// RUN: %clang -std=c99 %{strict}
// RUN: %clangxx -x c++ %{strict}
// RUN: %clang %plugin -DAUTOPROF_DISABLE %{strict}

// With it they work even where the preprocessor runs on its own.
// RUN: %clang %plugin -E %s -o %t.i && %clang %plugin %t.i -o %t
// RUN: %trace %t | %match %s
//      CHECK:  ProfilerStep#0
// CHECK-NEXT:    request
// CHECK-NEXT:      pass
// CHECK-NEXT:        layer

#include <autoprof/autoprof.h>

AUTOPROF_SKIP static void helper(void) {}

AUTOPROF_RANGE static void layer(void) {
  helper();
}

AUTOPROF_CAPTURE_NAMED("request") static void serve(void) {
  AUTOPROF_RANGE_NAMED("pass") for (int i = 0; i < 1; ++i) layer();
}

AUTOPROF_STEP static void step(void) {
  serve();
}

int main(void) {
  step();
  return 0;
}
