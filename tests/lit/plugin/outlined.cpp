// Each body that Clang emits several times, or apart from its function, has one range for a call.
// REQUIRES: x86-64
// RUN: %clangxx %plugin -O0 %s -o %t && %t && %trace %t | %match %s
// RUN: %clangxx %plugin -O2 -Wl,-z,now %s -o %t && %t && %trace %t | %match %s
// RUN: %clangxx %plugin -O2 %rule-src=* -fstack-protector-all %s -o %t && %t && %trace %t
// RUN: %clangxx %plugin -O2 -fblocks -g -S -emit-llvm %s -o %t.ll && %verify-ir %t.ll
// RUN: grep -q 'c"in a block' %t.ll

#include <unistd.h>

#include <cstdarg>
#include <cstdio>

// clang-format off
[[autoprof::range, gnu::target_clones("sse4.2", "default")]] int cloned(int value) {
  [[autoprof::range("in clone")]] { return value + 1; }
}

[[autoprof::range, gnu::target("default")]] int versioned() { return 2; }
[[autoprof::range, gnu::target("sse4.2")]] int versioned() { return 2; }

// The resolver runs before any constructor, and so before the runtime is there.
[[autoprof::range]] static int chosen() { return 3; }
extern "C" [[autoprof::range]] void* resolve() { return reinterpret_cast<void*>(chosen); }
[[gnu::ifunc("resolve")]] int resolved();
int (*volatile callResolved)() = resolved;

struct First { virtual ~First() = default; };
struct Second {
  virtual Second* self() = 0;
  virtual int sum(int count, ...) = 0;
};
struct [[autoprof::range]] Both : First, Second {
  Both* self() override { return this; }
  int sum(int count, ...) override {
    va_list terms;
    va_start(terms, count);
    const int term = va_arg(terms, int);
    va_end(terms);
    return count + term;
  }
};

[[autoprof::range]] int returnsTwice() {
  const pid_t child = vfork();  // NOLINT(bugprone-unsafe-functions)
  if (child == 0) _exit(0);
  return child > 0;
}

#ifdef __BLOCKS__
int callsBlock(int value) {
  return ^{ [[autoprof::range("in a block")]] { return value; } }();
}
#endif

int main() {
  Both both;
  Second* volatile second = &both;
  int sum = cloned(0);
  sum += versioned();
  sum += callResolved();
  sum += second->self()->sum(1, 3);
  sum += returnsTwice();
#pragma clang __debug captured
  { [[autoprof::range("captured")]] { ++sum; } }
  std::printf("%d\n", sum);
}

//      CHECK:12
//      CHECK:  cloned
// CHECK-NEXT:    in clone
// CHECK-NEXT:  versioned
// CHECK-NEXT:  chosen
// CHECK-NEXT:  Both::self
// CHECK-NEXT:  Both::sum
// CHECK-NEXT:  returnsTwice
// CHECK-NEXT:  captured
