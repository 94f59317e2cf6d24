// Where the plain build's stack does not grow, an idle one does not either, and a recording one
// grows by a bounded amount. The first run shows that the optimiser does flatten each case.
// RUN: %clangxx -O2 -std=c++17 %s -o %t && %t 512
// RUN: %clangxx %plugin -O2 -std=c++17 %s -o %t && %t 512 && %record %t 20000
// RUN: %clangxx %plugin -O3 -std=c++17 -g -fPIC -fno-semantic-interposition %s -o %t
// RUN: %t 512 && %record %t 20000
// RUN: %clangxx %plugin -Os -std=c++17 -fno-exceptions %s -o %t && %t 512 && %record %t 20000
// RUN: %clangxx %plugin -O2 -std=c++17 -DBY_RULE %rule-src=* %rule-shapes %s -o %t
// RUN: %t 512 && %record %t 20000
// RUN: %clangxx %plugin -O2 -std=c++17 -DBY_RULE %rule-step-end=* %s -o %t
// RUN: %t 512 && %record %t 20000
// RUN: %clangxx %plugin -O2 -std=c++17 %rule-src=* -g -S -emit-llvm %s -o - | %verify-ir

#include <autoprof/attributes.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#ifdef BY_RULE
#define RANGE
#define STEP
#define CAPTURE
#else
#define RANGE AUTOPROF_RANGE
#define STEP AUTOPROF_STEP
#define CAPTURE AUTOPROF_CAPTURE
#endif
#define OPAQUE [[gnu::noinline]]

namespace {

constexpr long kDepth = 3000;
uintptr_t deepest;

OPAQUE AUTOPROF_SKIP long bottom() {
  deepest = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  return static_cast<long>(deepest == 0);
}

/// Calls through this cannot be inlined, and may throw for all that the compiler knows.
long (*volatile again)(long);

RANGE long indirect(long n) {
  return n == 0 ? bottom() : again(n - 1);
}

RANGE long self(long n) {
  return n == 0 ? bottom() : self(n - 1);
}

RANGE long accumulates(long n) {
  return n == 0 ? bottom() : accumulates(n - 1) + (n & 3);
}

RANGE long twoCalls(long n) {
  if (n <= 0) return bottom();
  return twoCalls(n % 2 - 2) + twoCalls(n - 1);
}

OPAQUE long pong(long n);
OPAQUE RANGE long ping(long n) {
  return n == 0 ? bottom() : pong(n - 1);
}
RANGE long pong(long n) {
  return ping(n);
}

long addsTwo(long n);
RANGE long addsOne(long n) {
  return n <= 0 ? bottom() : addsTwo(n - 1) + 1;
}
RANGE long addsTwo(long n) {
  return addsOne(n - 1) + 2;
}

RANGE inline long dispatch(long n) {
  return again(n);
}
long throughInlined(long n) {
  return n == 0 ? bottom() : dispatch(n - 1);
}

RANGE inline long identity(long value) {
  return value;
}
struct Guard {
  RANGE ~Guard() {}  // NOLINT(modernize-use-equals-default): that would have no range
};
RANGE inline void logNothing() {}
bool isVerbose;
long emptyRangesAfter(long n) {
  const Guard guard;
  if (n == 0) return bottom();
  const bool wasVerbose = isVerbose;
  const long result = identity(again(n - 1));
  if (wasVerbose) logNothing();
  return result;
}

long inBlocks(long n) {
  RANGE {
    if (n == 0) return bottom();
    RANGE for (;;) return again(n - 1);
  }
}

long selfInBlock(long n) {
  if (n == 0) return bottom();
  RANGE {
    return selfInBlock(n - 1) * 3;
  }
}

STEP long step(long n) {
  return n == 0 ? bottom() : again(n - 1);
}

CAPTURE long capture(long n) {
  return n == 0 ? bottom() : again(n - 1);
}

RANGE long largeFrame(long n) {
  volatile char buffer[6000];
  buffer[n] = 1;
  return n == 0 ? bottom() : again(n - buffer[n]);
}

RANGE long withAssembly(long n) {
  asm volatile("nop");
  return n == 0 ? bottom() : again(n - 1);
}

RANGE long mustTail(long n) {
  if (n == 0) return bottom();
  [[clang::musttail]] return again(n - 1);
}

struct Span {
  long size() const { return count; }
  const long* data;
  long count;
};
RANGE inline long firstOf(Span span) {
  return span.data[0];
}
RANGE inline long lastOf(const Span& span) {
  return span.data[span.count - 1];
}
long describesLocals(long n) {
  const long values[] = {n, 1};
  const Span span{values, 2};
  return n == 0 ? bottom() : again(firstOf(span) - lastOf(span));
}

OPAQUE RANGE long weight(long n) {
  return n & 3;
}
long addsWeight(long n) {
  return n == 0 ? bottom() : addsWeight(n - 1) + weight(n);
}
long unusedResult(long n) {
  const long result = n == 0 ? bottom() : again(n - 1);
  weight(n);
  return result;
}

long (*volatile wide)(long, long, long, long, long, long, long, long);
RANGE long passesOn(long n, long a, long b, long c, long d, long e, long f, long g) {
  return n != 0 ? wide(n - 1, a, b, c, d, e, f, g) : bottom();
}
long stackArguments(long n) {
  wide = passesOn;
  return wide(n, 1, 2, 3, 4, 5, 6, 7);
}

}  // namespace

#define CASE(function) {#function, function}

AUTOPROF_SKIP int main(int count, char** arguments) {
  const struct {
    const char* name;
    long (*function)(long);
  } cases[] = {CASE(indirect),   CASE(self),         CASE(accumulates),    CASE(twoCalls),
               CASE(ping),       CASE(addsOne),      CASE(throughInlined), CASE(emptyRangesAfter),
               CASE(inBlocks),   CASE(selfInBlock),  CASE(step),           CASE(capture),
               CASE(largeFrame), CASE(withAssembly), CASE(mustTail),       CASE(describesLocals),
               CASE(addsWeight), CASE(unusedResult), CASE(stackArguments)};
  isVerbose = count > 2;
  int failures = 0;
  for (const auto& each : cases) {
    again = each.function;
    again(2);
    const uintptr_t shallow = deepest;
    again(kDepth);
    const long growth = static_cast<long>(shallow - deepest);
    if (growth <= std::atol(arguments[1])) continue;
    std::printf("%s grew the stack by %ld bytes\n", each.name, growth);
    ++failures;
  }
  return failures;
}
