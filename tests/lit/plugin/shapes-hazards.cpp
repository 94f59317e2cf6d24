// An accessor that cannot be used costs its shape, and never the build or the run.
// RUN: %clangxx %plugin -Wall -Werror -O0 -g -DELSEWHERE -c %s -o %t.o
// RUN: %clangxx %plugin -Wall -Werror -O0 -g %s %t.o -o %t
// RUN: env AUTOPROF_SHAPES=1 %trace %t --arg 'Input names' --arg 'Input Dims' | %match %s
// RUN: %clangxx %plugin -Wall -Werror -O2 -fvisibility=hidden -fno-pic -no-pie %s %t.o -o %t
// RUN: env AUTOPROF_SHAPES=1 %trace %t --arg 'Input names' --arg 'Input Dims' | %match %s
// The user's own mistakes are still reported.
// RUN: not %clangxx %plugin -DMISTAKE -fsyntax-only %s 2>&1 | FileCheck %s --check-prefix=MISTAKE
// MISTAKE: error: member reference base type 'const int' is not a structure

// NOLINTBEGIN(readability-convert-member-functions-to-static,readability-named-parameter)
struct Elsewhere {
  int size() const;
};

#ifdef ELSEWHERE
int Elsewhere::size() const {
  return 11;
}
#else

struct Undefined {
  int size() const;
};
struct CallsUndefined {
  int size() const { return inner.size(); }
  Undefined inner;
};
template <class T>
struct Box {
  int size() const { return content.size(); }
  T content;
};
struct Incomplete;
template <class T>
struct Holder {
  int size() const { return 1; }
  T content;
};
class Private {
  int size() const { return 1; }
};
struct Mutating {
  int size() { return 1; }
};
struct Deleted {
  int size() const = delete;
};
struct Fields {
  int size;
  float shape() const { return 1; }
};
struct Throws {
  int size() const { throw 1; }
};
struct Deprecated {
  [[deprecated]] int size() const { return 12; }
};
struct [[autoprof::range]] Instrumented {
  int size() const { return 13; }
};
struct Late;

[[autoprof::range]] void linking(Undefined, CallsUndefined, Elsewhere elsewhere) {}
[[autoprof::range]] void compiling(Box<int>, Box<Box<int> >, Holder<Incomplete>&, const Incomplete&,
                                   Box<Instrumented> box) {}
[[autoprof::range]] void unfit(Private, Mutating&, Deleted, Fields, volatile Deprecated&) {}
[[autoprof::range]] void running(Throws throws, Deprecated deprecated, const Late& late) {}

struct Late {
  int size() const { return 14; }
};

struct Abstract {
  Abstract() { announce(*this); }
  static void announce(Abstract& object) { object.prepare(); }
  [[autoprof::range]] void prepare() {}
  virtual const char* name() const = 0;
};
struct Concrete final : Abstract {
  const char* name() const override { return "concrete"; }
};
struct Nameless {
  const char* name() const { return nullptr; }
  [[autoprof::range]] void run() {}
};

// Its name() crashes unless the object is whole.
struct [[autoprof::range]] Fragile {
  Fragile();
  ~Fragile() {
    text = nullptr;
    (*this)();
  }
  Fragile& operator=(const char* const* other) {
    text = other;
    return *this;
  }
  const char* name() const { return *text; }
  int count() { return 1; }
  void setUp() { this->reserve(); }
  virtual void reserve() {}
  void operator()() {}
  void run() {}
  void forHeir() {}

  const char* const* text = nullptr;
  int counted = count();
};
Fragile::Fragile() {
  setUp();
}
struct Heir : Fragile {
  Heir() {
    forHeir();
    setUp();
  }
  void reserve() override {}
};

// size() is first instantiated just after sizes(), which does not compile.
template <class T>
struct SecondChoice {
  const SecondChoice& sizes() const { return T::missing; }
  int operator[](int) const { return 1; }
  int size() const { return 15; }
};
[[autoprof::range]] void retried(SecondChoice<int> second) {}
// NOLINTEND(readability-convert-member-functions-to-static,readability-named-parameter)

int main() {
  char storage = 0;
  Mutating mutating;
  Deprecated deprecated;
  linking({}, {}, {});
  (compiling)({}, {}, reinterpret_cast<Holder<Incomplete>&>(storage),
              reinterpret_cast<Incomplete&>(storage), {});
  unfit({}, mutating, {}, {}, deprecated);
  running({}, {}, Late());
  Concrete().prepare();
  Nameless().run();
  retried({});
  const char* const label = "whole";
  Heir heir;
  heir.Fragile::operator=(&label).run();
#ifdef MISTAKE
  Box<int>().size();
#endif
}

#endif

//      CHECK:  linking Input names=["elsewhere"] Input Dims={{\[}}[11]]
// CHECK-NEXT:  compiling Input names=["box"] Input Dims={{\[}}[13]]
// CHECK-NEXT:  unfit
// CHECK-NEXT:  running Input names=["throws", "deprecated", "late"] Input Dims={{\[}}[], [12], [14]]
// CHECK-NEXT:  Abstract::prepare
// CHECK-NEXT:  Abstract::prepare[concrete]
// CHECK-NEXT:  Nameless::run
// CHECK-NEXT:  retried Input names=["second"] Input Dims={{\[}}[15]]
// CHECK-NEXT:  Fragile::Fragile
// CHECK-NEXT:    Fragile::count
// CHECK-NEXT:    Fragile::setUp
// CHECK-NEXT:      Fragile::reserve
// CHECK-NEXT:  Fragile::forHeir
// CHECK-NEXT:  Fragile::setUp
// CHECK-NEXT:    Heir::reserve
// CHECK-NEXT:  Fragile::operator=
// CHECK-NEXT:  Fragile::run[whole]
// CHECK-NEXT:  Fragile::~Fragile
// CHECK-NEXT:    Fragile::operator()
