// Each instantiation is a range under its own name, a lambda is named by its place, and constexpr
// functions still give constants.
// RUN: %clangxx %plugin -std=c++20 -Wall -Wextra -Wunreachable-code -Werror -O0 %s -o %t
// RUN: %trace %t | %match %s
// RUN: %clangxx %plugin -std=c++20 -O2 %s -o %t && %trace %t | %match %s
// RUN: %clangxx %plugin -std=c++20 -O1 -g %s -S -emit-llvm -o - | %verify-ir

#include <autoprof/attributes.h>

template <class T, class Index = int>
struct [[autoprof::range]] Layer {
  void forward() {}
  template <class... Inputs>
  void apply(Inputs... /*inputs*/) {}
  void outOfLine();
  int member = []() AUTOPROF_RANGE_NAMED("member initialiser") { return 1; }();
};

template <class T, class Index>
void Layer<T, Index>::outOfLine() {}

template struct Layer<char>;

template <class T>
[[autoprof::range]] void tryBlock() try {
} catch (...) {
}

template <class T>
[[autoprof::range]] constexpr T power(T base, int exponent) {
  T result = 1;
  [[autoprof::range("pass")]] for (int i = 0; i < exponent; ++i)
    result *= base;
  return result;
}
static_assert(power(2, 3) == 8);
constinit long initialised = power(3L, 2);

[[autoprof::range]] consteval int atCompileTime() {
  return 3;
}

// clang-format off
#line 100
const auto global = []() AUTOPROF_RANGE {};

template <class T>
void withLambda(int (*byDefault)() = []() AUTOPROF_RANGE_NAMED("default argument") { return 1; }) {
  [](auto /*unused*/) AUTOPROF_RANGE {}(T());
  struct Local { [[autoprof::range]] static void method() {} };
  Local::method();
  byDefault();
}

int main(int count, char** /*arguments*/) {
  constexpr auto kSquare = [](int value) AUTOPROF_RANGE { return value * value; };
  static_assert(kSquare(atCompileTime()) == 9);
  int (*pointer)(int) = kSquare;
  pointer(count);
  global();
  withLambda<float>();
  // clang-format on

  Layer<float> layer;
  layer.forward();
  layer.apply(1, 2.0);
  Layer<Layer<int>, long>().outOfLine();
  Layer<char>().forward();
  tryBlock<int>();
  tryBlock<long>();
  return power(count, 2) + static_cast<int>(initialised) - 10;
}

//      CHECK:  main::lambda@templates-and-lambdas.cpp:111
// CHECK-NEXT:  lambda@templates-and-lambdas.cpp:100
// CHECK-NEXT:  withLambda<float>::lambda@templates-and-lambdas.cpp:104<float>
// CHECK-NEXT:  withLambda<float>::Local::method
// CHECK-NEXT:  default argument
// CHECK-NEXT:  member initialiser
// CHECK-NEXT:  Layer<float>::forward
// CHECK-NEXT:  Layer<float>::apply<int, double>
// CHECK-NEXT:  member initialiser
// CHECK-NEXT:  Layer<Layer<int>, long>::outOfLine
// CHECK-NEXT:  member initialiser
// CHECK-NEXT:  Layer<char>::forward
// CHECK-NEXT:  tryBlock<int>
// CHECK-NEXT:  tryBlock<long>
// CHECK-NEXT:  power<int>
// CHECK-NEXT:    pass
// CHECK-NEXT:    pass
