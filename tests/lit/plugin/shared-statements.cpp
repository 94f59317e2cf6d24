// A template shares with its instantiations the statements that do not depend on it. Each of them
// still gets its own site, or none, also if the template comes from a precompiled header.
// RUN: %clangxx %plugin -std=c++17 '%rule-skip=run<char>' -O1 %s -o %t && %trace %t | %match %s
// RUN: %clangxx %plugin -std=c++17 '%rule-skip=run<char>' -DHEADER -x c++-header %s -o %t.pch
// RUN: %clangxx %plugin -std=c++17 '%rule-skip=run<char>' -DUSER -include-pch %t.pch %s -o %t
// RUN: %trace %t | %match %s

// clang-format off
#ifndef USER
#line 100
inline void work() {}

template <class T>
void run() {
  [[autoprof::range]] {
    [[autoprof::range("loop")]] do { work(); } while (false);
  }
}

template <class T>
struct Late {
  constexpr int method() const;
};
inline Late<int> declaredFirst;
template <class T>
constexpr int Late<T>::method() const {
  [[autoprof::range("method")]] { return 1; }
}

inline void inHeader() {
  run<long>();
  [](auto) { [[autoprof::range("generic")]] { work(); } }(0);
}
#endif

#if defined(USER) || !defined(HEADER)
static_assert(Late<long>().method() == 1);

int main() {
  inHeader();
  run<int>();
  run<char>();
  run<float>();
  return declaredFirst.method() - 1;
}
#endif

//      CHECK:  run<long>::block@shared-statements.cpp:104
// CHECK-NEXT:    loop
// CHECK-NEXT:  generic
// CHECK-NEXT:  run<int>::block@shared-statements.cpp:104
// CHECK-NEXT:    loop
// CHECK-NEXT:  run<float>::block@shared-statements.cpp:104
// CHECK-NEXT:    loop
// CHECK-NEXT:  method
