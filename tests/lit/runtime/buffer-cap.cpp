// At the cap, ranges are dropped and counted. Steps and the ends of kept ranges are not.
// RUN: %build %s
// RUN: %profile AUTOPROF_STEPS=0:3,4 AUTOPROF_BUFFER_MB=1 %t 2>&1 | FileCheck %s
// RUN: %python %S/Inputs/check_buffer_cap.py %t.out
// CHECK: Lost: buffer_full {{[0-9]+}}
// CHECK: autoprof: the buffer was full, so events were dropped; raise buffer_mb
#include <autoprof/autoprof.h>

[[autoprof::range]] void leaf() {}

[[autoprof::range]] void branch(int leaves) {
  for (int i = 0; i < leaves; ++i) leaf();
}

[[autoprof::step]] void step(int leaves) {
  branch(leaves);
}

int main() {
  for (int i = 0; i < 3; ++i) step(100000);
  autoprof_flush();
  for (int i = 0; i < 2; ++i) step(1000);
}
