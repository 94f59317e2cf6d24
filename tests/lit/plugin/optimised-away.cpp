// These build, finish and fit their stack only thanks to the optimiser, as the first run shows.
// RUN: %clangxx -O2 -std=c++17 %s -o %t && %t
// RUN: %clangxx %plugin -O2 -std=c++17 %s -o %t 2>&1 | FileCheck %s
// RUN: timeout 60 %t && %record timeout 60 %t
// RUN: %clangxx %plugin -O3 -std=c++17 %rule-src=*optimised-away.cpp -g -S -emit-llvm %s -o - | %verify-ir
// CHECK-DAG: 'widthOf' {{.*}} has no label or shapes for what it takes by reference
// CHECK-DAG: 'weight' {{.*}} is left out where it follows a recursive call
// CHECK-DAG: 'firstOf' {{.*}} has no label or shapes where it is inlined

#include <autoprof/attributes.h>

#include <array>
#include <vector>

// Never defined.
int unlinked(int value);
[[gnu::error("the format is too wide")]] void failBuild();

volatile long deep = 1'000'000;
volatile long sink;
long total;

// Without merging the two calls, it takes exponential time.
AUTOPROF_RANGE int largest(const int* values, int count) {
  if (count == 1) return values[0];
  return values[0] > largest(values + 1, count - 1) ? values[0] : largest(values + 1, count - 1);
}

AUTOPROF_RANGE __attribute__((pure, noinline)) static int unusedCheck(int value) {
  return unlinked(value);
}

struct Format {
  int width;
  int size() const { return width; }
};
AUTOPROF_RANGE inline int widthOf(const Format& format) {
  return format.width;
}
[[gnu::noinline]] void checkWidth() {
  const Format format{4};
  if (widthOf(format) > 8) failBuild();
}

AUTOPROF_RANGE long weight(long value) {
  return value * 3;
}
long weighOdd(long count) {
  return count == 0 ? 0 : weighOdd(count - 1) + (count & 1 ? weight(count) : 1);
}

AUTOPROF_RANGE __attribute__((noinline)) long lookUp(long key) {
  long table[16];
  for (int i = 0; i < 16; ++i) table[i] = i * key;
  return table[key & 15];
}
long lookUpAll(long count) {
  return count == 0 ? 0 : lookUpAll(count - 1) + lookUp(count);
}

AUTOPROF_RANGE static void checkNothing(int /*index*/) {}
void walkAndCheck(long count, int checks) {
  if (count == 0) return;
  total += count ^ total >> 3;
  walkAndCheck(count - 1, checks);
  for (int i = 0; i < checks; ++i) checkNothing(i);
}

struct Large {
  std::array<long, 512> values;
  long size() const { return values[0]; }
};
AUTOPROF_RANGE static long firstOf(const Large& large) {
  return large.values[0];
}
[[gnu::noinline]] long recurWithLargeLocal(long depth) {
  if (depth == 0) return 0;
  Large large;
  large.values[0] = depth;
  sink = firstOf(large);
  return (recurWithLargeLocal(depth - 1) / 3) ^ sink;
}

[[gnu::noinline]] void keep(const char* buffer) {
  asm volatile("" : : "r"(buffer) : "memory");
}
// The stack has room for its frames once, and not twice.
AUTOPROF_RANGE long recurWithAlignedLocal(long depth) {
  alignas(32) char buffer[4000];
  keep(buffer);
  return depth == 0 ? 1 : (recurWithAlignedLocal(depth - 1) / 3) ^ depth;
}

int main() {
  std::vector<int> values(60);
  for (int i = 0; i < 60; ++i) values[i] = i;
  if (largest(values.data(), static_cast<int>(deep / deep * 60)) != 59) return 1;
  static_cast<void>(unusedCheck(static_cast<int>(deep)));
  checkWidth();
  sink = weighOdd(deep) + lookUpAll(deep);
  walkAndCheck(deep, static_cast<int>(deep / deep * 3));
  sink = recurWithLargeLocal(deep / 20) + recurWithAlignedLocal(deep / 700);
}
