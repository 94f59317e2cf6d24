// Constructors, destructors and virtual calls give one range each, whatever variants and thunks the
// compiler makes of them. Attributes follow declarations and overrides, and cover classes.
// RUN: %clangxx %plugin -O0 %s -o %t && %trace %t | %match %s
// RUN: %clangxx %plugin -O2 %s -o %t && %trace %t | %match %s
// RUN: %clangxx %plugin -O1 -g %s -S -emit-llvm -o - | %verify-ir

[[autoprof::range]] int initialValue() {
  return 1;
}

struct [[autoprof::range]] Base {
  Base() : value(initialValue()) {}
  explicit Base(int /*unused*/) : Base() {}
  virtual ~Base() {}
  virtual void run() {}
  int value;
};

struct Other {
  virtual ~Other() = default;
  virtual void viaThunk() = 0;
};

struct [[autoprof::range]] Derived : virtual Base, Other {
  Derived() : Base(1) {}
  ~Derived() override {}
  void run() override;
  void viaThunk() override {}
  [[autoprof::skip]] void skipped() {}
  [[autoprof::range("own name")]] static void renamed() {}
  explicit operator bool() const { return true; }
  int operator[](int index) const { return index; }
  friend void befriended(Derived& /*unused*/) {}
};

void Derived::run() {}

struct [[autoprof::range("Short")]] VeryLongName {
  void method() {}
};

struct [[autoprof::skip]] Quiet {
  [[autoprof::range]] void method() {
    [[autoprof::range]] { initialValue(); }
  }
};

struct Layer {
  [[autoprof::range]] virtual void forward() = 0;
  [[autoprof::range("named in the base")]] virtual void backward() = 0;
  [[autoprof::step]] virtual void train() = 0;
};

struct [[autoprof::range("Operation")]] Interface {
  virtual void apply() = 0;
  virtual void declined() = 0;
  [[autoprof::skip]] virtual void hidden() = 0;
};

struct Dense : Layer, Interface {
  void forward() override {}
  void backward() override {}
  void train() override {}
  void apply() override;
  [[autoprof::skip]] void declined() override {}
  void hidden() override {}
  void added() {}
};

void Dense::apply() {}

template <class T>
struct Fused : Dense {
  void forward() override {}
};

namespace outer {
inline namespace v1 {
namespace {
[[autoprof::range]] void declaredFirst();
[[autoprof::range("declared name")]] void twoAttributes();
void declaredFirst() {}
[[autoprof::capture("capture")]] void twoAttributes() {}
}  // namespace
}  // namespace v1
}  // namespace outer

int main() {
  auto* derived = new Derived;
  static_cast<Base*>(derived)->run();
  static_cast<Other*>(derived)->viaThunk();
  derived->skipped();
  Derived::renamed();
  if (*derived) (*derived)[0];
  befriended(*derived);
  delete static_cast<Other*>(derived);
  VeryLongName().method();
  Quiet().method();
  outer::declaredFirst();
  outer::twoAttributes();
  Fused<int> fused;
  fused.forward();
  fused.backward();
  fused.apply();
  fused.declined();
  fused.hidden();
  fused.added();
  fused.train();
}

//      CHECK:  Derived::Derived
// CHECK-NEXT:    Base::Base
// CHECK-NEXT:      Base::Base
// CHECK-NEXT:        initialValue
// CHECK-NEXT:  Derived::run
// CHECK-NEXT:  Derived::viaThunk
// CHECK-NEXT:  own name
// CHECK-NEXT:  Derived::operator bool
// CHECK-NEXT:  Derived::operator[]
// CHECK-NEXT:  Derived::~Derived
// CHECK-NEXT:  Base::~Base
// CHECK-NEXT:  Short::method
// CHECK-NEXT:  initialValue
// CHECK-NEXT:  outer::declaredFirst
// CHECK-NEXT:  capture
// CHECK-NEXT:    declared name
// CHECK-NEXT:  Fused<int>::forward
// CHECK-NEXT:  named in the base
// CHECK-NEXT:  Dense::apply
// CHECK-NEXT:  ProfilerStep#0
