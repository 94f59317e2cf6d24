// A block or a pass of a loop closes on every way out, and keeps its meaning.
// RUN: %clangxx %plugin -std=c++17 -Wall -Wextra -Wshadow -Wextra-semi-stmt -Werror -O0 %s -o %t
// RUN: %trace %t | %match %s
// RUN: %clangxx %plugin -std=c++17 -O2 %s -o %t && %trace %t | %match %s
// RUN: %clangxx %plugin -std=c++17 -g %s -S -emit-llvm -o - | %verify-ir

#include <cstdio>

struct Local {
  [[autoprof::range]] ~Local() {}
};

// clang-format off
#line 100
template <class T>
int firstEven(const T& values) {
  [[autoprof::range]] for (const int value : values) {
    if (value % 2 == 0) return value;
  }
  return 0;
}

int main() {
  int sum = 0;
  [[autoprof::step("epoch")]] for (int i = 0; i < 9; ++i) {
    if (i == 0) continue;
    if (i == 2) break;
    [[autoprof::range("while")]] while (sum < 2) ++sum;
  }
  [[autoprof::range("do")]] do { sum += 10; } while (sum < 10);
  [[autoprof::range("outer")]] {
    const Local local;
    [[autoprof::range("left by goto")]] { goto done; }
  }
done:
  try {
    [[autoprof::range("left by throw")]] { throw 1; }
  } catch (int) {
    const int values[] = {1, 4, 6};
    sum += firstEven(values);
  }
  switch (sum) {
    case 16: [[autoprof::range("case")]] { break; }
    default: sum = 0;
  }
#pragma unroll
  [[autoprof::range("unrolled")]] for (int i = 0; i < 2; ++i) sum += 100;
  [[autoprof::step("epoch"), autoprof::range("step first")]] for (int i = 0; i < 1; ++i) {}
  [[autoprof::range("range first"), autoprof::step("epoch")]] for (int i = 0; i < 1; ++i) {}
  std::printf("sum %d\n", sum);
}

//      CHECK:sum 216
//      CHECK:  ProfilerStep#0
// CHECK-NEXT:  ProfilerStep#1
// CHECK-NEXT:    while
// CHECK-NEXT:    while
// CHECK-NEXT:  ProfilerStep#2
// CHECK-NEXT:  do
// CHECK-NEXT:  outer
// CHECK-NEXT:    left by goto
// CHECK-NEXT:    Local::~Local
// CHECK-NEXT:  left by throw
// CHECK-NEXT:  firstEven<int[3]>::block@blocks-and-loops.cpp:102
// CHECK-NEXT:  firstEven<int[3]>::block@blocks-and-loops.cpp:102
// CHECK-NEXT:  case
// CHECK-NEXT:  unrolled
// CHECK-NEXT:  unrolled
// CHECK-NEXT:  ProfilerStep#3
// CHECK-NEXT:    step first
// CHECK-NEXT:  ProfilerStep#4
// CHECK-NEXT:    range first
