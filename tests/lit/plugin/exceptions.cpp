// Every range closes exactly once, however an exception passes through it.
// RUN: %clangxx %plugin -O0 %s -o %t && %trace %t | %match %s
// RUN: %clangxx %plugin -O2 %s -o %t && %trace %t | %match %s
// The same for functions that a rule selects, which are instrumented in place at any level.
// RUN: %clangxx %plugin -O2 -DBY_RULE '%rule-range=probe::*' %s -o %t && %trace %t | %match %s

#include <cstdio>

#ifdef BY_RULE
#define RANGE
#else
#define RANGE [[autoprof::range]]
#endif

void plainThrow() {
  throw 1;
}

namespace probe {

RANGE void after() {}

RANGE void throws() {
  throw 1;
}

RANGE void passesThrough() {
  plainThrow();
}

RANGE void catchesAnother() {
  try {
    throws();
  } catch (float) {
    std::puts("wrong handler");
  }
}

RANGE void rethrows() {
  try {
    throws();
  } catch (...) {
    after();
    throw;
  }
}

struct Guard {
  RANGE ~Guard() { after(); }
};

RANGE void unwindsGuard() {
  const Guard guard;
  plainThrow();
}

RANGE void tryBlock() try { throws(); } catch (int) {
  after();
  throw;
}

struct FailsInInitializer {
  RANGE FailsInInitializer() try : value((throws(), 0)) {
  } catch (int) {
    after();
  }
  int value;
};

}  // namespace probe

void construct() {
  const probe::FailsInInitializer object;
}

int main() {
  using Function = void (*)();
  const Function functions[] = {probe::throws,   probe::passesThrough, probe::catchesAnother,
                                probe::rethrows, probe::unwindsGuard,  probe::tryBlock,
                                construct};
  int caught = 0;
  for (const Function function : functions) {
    try {
      function();
    } catch (int) {
      ++caught;
    }
  }
  probe::after();
  std::printf("caught %d\n", caught);
}

//      CHECK:caught 7
//      CHECK:lost: none
//      CHECK:  probe::throws
// CHECK-NEXT:  probe::passesThrough
// CHECK-NEXT:  probe::catchesAnother
// CHECK-NEXT:    probe::throws
// CHECK-NEXT:  probe::rethrows
// CHECK-NEXT:    probe::throws
// CHECK-NEXT:    probe::after
// CHECK-NEXT:  probe::unwindsGuard
// CHECK-NEXT:    probe::Guard::~Guard
// CHECK-NEXT:      probe::after
// CHECK-NEXT:  probe::tryBlock
// CHECK-NEXT:    probe::throws
// CHECK-NEXT:    probe::after
// CHECK-NEXT:  probe::FailsInInitializer::FailsInInitializer
// CHECK-NEXT:    probe::throws
// CHECK-NEXT:    probe::after
// CHECK-NEXT:  probe::after
