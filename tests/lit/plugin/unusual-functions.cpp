// Functions that cannot be copied or wrapped in the usual way compute what they did before.
// RUN: %clangxx %plugin -O0 %s -o %t && %trace %t --collapse | %match %s
// RUN: %clangxx %plugin -O2 %s -o %t && %trace %t --collapse | %match %s
// RUN: %clangxx %plugin -O1 -g %s -S -emit-llvm -o - | %verify-ir

#include <cstdio>

// Each call ends before the next begins, since the frame is gone by then.
[[autoprof::range]] long countDown(long remaining, long total) {
  if (remaining == 0) return total;
  [[clang::musttail]] return countDown(remaining - 1, total + 1);
}

[[autoprof::range, gnu::noinline]] void* returnAddress() {
  return __builtin_return_address(0);
}

[[autoprof::range, gnu::noinline]] void definesLabel() {
  asm volatile("only_once_in_the_file:");
}

[[autoprof::range, gnu::always_inline]] inline int alwaysInlined(int value) {
  return value + 1;
}

[[autoprof::range, gnu::const, gnu::noinline]] int declaredConst(int value) {
  return value * 2;
}

[[autoprof::range]] int counter() {
  static int calls = 0;
  return ++calls;
}

[[autoprof::range, gnu::weak]] int weak() {
  return 7;
}

[[autoprof::range, gnu::naked]] void naked() {
  asm("ret");
}

int main(int count, char** /*arguments*/) {
  const void* first = returnAddress();
  const void* second = returnAddress();
  definesLabel();
  naked();
  counter();
  std::printf("%d %d %d %d %d\n", first != second, counter(), alwaysInlined(count),
              declaredConst(count), weak());
  std::printf("%ld\n", countDown(2, 0));
}

//      CHECK:1 2 2 2 7
// CHECK-NEXT:2
//      CHECK:  returnAddress x2
// CHECK-NEXT:  definesLabel
// CHECK-NEXT:  counter x2
// CHECK-NEXT:  alwaysInlined
// CHECK-NEXT:  declaredConst
// CHECK-NEXT:  weak
// CHECK-NEXT:  countDown x3
