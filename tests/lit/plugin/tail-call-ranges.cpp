// An ordinary last call is inside its caller's range at every level of optimisation, and so are the
// calls of a recursion that becomes a loop. Exceptions and longjmps do not use up the allowance.
// RUN: %clangxx %plugin -O0 %s -o %t && %trace %t --collapse | %match %s
// RUN: %clangxx %plugin -O1 %s -o %t && %trace %t --collapse | %match %s
// RUN: %clangxx %plugin -O2 %s -o %t && %trace %t --collapse | %match %s

#include <csetjmp>

namespace {

std::jmp_buf target;
void (*volatile callee)();

[[autoprof::range]] void leaf() {}
[[autoprof::range]] void throws() {
  throw 1;
}
[[autoprof::range]] void jumps() {
  std::longjmp(target, 1);
}

[[autoprof::range, gnu::noinline]] void caller() {
  callee();
}

[[gnu::noinline]] void inBlock() {
  [[autoprof::range("block")]] { callee(); }
}

[[autoprof::range, gnu::noinline]] int descend(int levels) {
  if (levels > 0) return descend(levels - 1) + 1;
  callee();
  return 0;
}

volatile int two = 2;

}  // namespace

int main() {
  callee = throws;
  for (int i = 0; i < 200; ++i) {
    try {
      caller();
    } catch (int) {  // NOLINT(bugprone-empty-catch)
    }
  }
  try {
    descend(two);
  } catch (int) {
    callee = jumps;
  }
  for (volatile int i = 0; i < 200; i = i + 1) {
    if (setjmp(target) == 0) caller();
  }
  callee = leaf;
  const int levels = descend(two);
  inBlock();
  caller();
  return levels - 2;
}

//      CHECK:lost: none
// CHECK-NEXT:thread {{.*}}
// CHECK-NEXT:  caller x200
// CHECK-NEXT:    throws
// CHECK-NEXT:  descend
// CHECK-NEXT:    descend
// CHECK-NEXT:      descend
// CHECK-NEXT:        throws
// CHECK-NEXT:  caller x200
// CHECK-NEXT:    jumps
// CHECK-NEXT:  descend
// CHECK-NEXT:    descend
// CHECK-NEXT:      descend
// CHECK-NEXT:        leaf
// CHECK-NEXT:  block
// CHECK-NEXT:    leaf
// CHECK-NEXT:  caller
// CHECK-NEXT:    leaf
