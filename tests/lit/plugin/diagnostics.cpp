// A misplaced attribute or a bad argument is an error at its place.
// RUN: %clangxx %plugin -std=c++17 -fsyntax-only -Xclang -verify %s

// clang-format off
// expected-error@+1 {{'autoprof::range' applies only to functions, lambdas, classes, blocks and loops}}
[[autoprof::range]] int variable;
// expected-error@+1 {{'autoprof::step' applies only to functions, lambdas and loops}}
struct [[autoprof::step]] Trainer {};
// expected-error@+1 {{'autoprof_capture' applies only to functions and lambdas}}
struct __attribute__((autoprof_capture)) Server {};

// expected-error@+1 {{to mark a lambda, write '__attribute__((autoprof_step))' after its parameters}}
[[autoprof::step]] auto before = [] {};
// expected-error@+2 {{cannot follow the parameters; to mark a lambda, write the GNU form there}}
// expected-error@+1 {{cannot be applied to types}}
auto after = [](int (*)(int)) [[autoprof::range]] {};

constexpr const char* kName = "name";
[[autoprof::range(42)]] void number();                  // expected-error {{takes one string literal}}
[[autoprof::range(kName)]] void constant();             // expected-error {{takes one string literal}}
[[autoprof::step("a", "b")]] void two();                // expected-error {{takes one string literal}}
[[autoprof::range(L"wide")]] void wide();               // expected-error {{takes one string literal}}
__attribute__((autoprof_range(42))) void gnuNumber();   // expected-error {{takes one string literal}}
__attribute__((autoprof_step("a", "b"))) void gnuTwo(); // expected-error {{takes one string literal}}
[[autoprof::range("")]] void empty();                   // expected-error {{needs a name that is not empty}}
[[autoprof::skip("why")]] void skipped();               // expected-error {{takes no argument}}
[[autoprof::rnage]] void typo();                        // expected-warning {{unknown attribute}}
[[range]] void unscoped();                              // expected-warning {{unknown attribute}}

void statements(bool condition) {
  [[autoprof::range]] if (condition) {}  // expected-error {{applies only to}}
  [[autoprof::step]] {}                  // expected-error {{applies only to}}
  [[autoprof::skip]] for (;;) {}         // expected-error {{applies only to}}
}
