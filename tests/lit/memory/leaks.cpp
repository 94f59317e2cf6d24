// The first line names a buffer that keeps growing, and neither a bounded ring nor a cache that
// fills once.
// NO-SANITIZERS: their malloc comes before the heap's library
// RUN: %build %s
// DEFINE: %{run} = rm -rf %t.out && %profile-heap AUTOPROF_STEPS=30:40
// DEFINE: %{check} = cat %t.out/*/*/*.memory.txt | FileCheck %s
// RUN: %{run} %t none && %{check} --check-prefix=NONE --implicit-check-not=leak
// RUN: %{run} %t vector && %{check} --check-prefix=VECTOR
// RUN: %{run} %t realloc && %{check} --check-prefix=REALLOC
// RUN: %{run} AUTOPROF_NATIVE_STACKS=1 %t vector && %{check} --check-prefixes=VECTOR,NATIVE
// NONE:      Not given back
// NONE-NEXT: cache host 1.00 MiB - 1
// NONE-NEXT: ring host 20 B - 1
// VECTOR: Possible leak: "append" keeps 3.20 KiB a step on host, on average; it grew in 1 of 10 steps
// REALLOC: Possible leak: "extend" keeps 100 B a step on host, in 10 of 10 steps
#include <array>
#include <cstdlib>
#include <string_view>
#include <vector>

std::array<void*, 4> slots;
std::vector<std::array<char, 1024>> records;
void* text;

[[autoprof::range]] void ring(int number) {
  free(slots[number % 4]);
  slots[number % 4] = malloc(number == 39 ? 10020 : 10000);
}

[[autoprof::range]] void cache(int number) {
  if (number == 35) (void)!malloc(1 << 20);
}

[[autoprof::range]] void append() {
  // NATIVE-NEXT: mostly from append() (leaks.cpp:[[@LINE+4]])
  // NATIVE:      Live at the end on host, by caller
  // NATIVE-NEXT: cache(int) (leaks.cpp:[[@LINE-6]]) {{.*}} 1048576
  // NATIVE:      append() (leaks.cpp:[[@LINE+1]]) {{.*}} 65536
  records.emplace_back();
}

[[autoprof::range]] void extend(int number) {
  if (void* longer = realloc(text, 1000000 + 100 * number)) text = longer;
}

[[autoprof::step]] void step(int number, std::string_view leak) {
  ring(number);
  cache(number);
  if (leak == "vector") append();
  if (leak == "realloc") extend(number);
}

int main(int, char** argv) {
  for (int number = 0; number < 40; ++number) step(number, argv[1]);
}
