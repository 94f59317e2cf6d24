// A coroutine's range closes at each suspension, and opens again on whichever thread resumes it.
// RUN: %clangxx %plugin -std=c++20 -pthread -O0 %s -o %t && %trace %t | %match %s
// RUN: %clangxx %plugin -std=c++20 -pthread -O2 -g %s -o %t && %trace %t | %match %s
// RUN: %clangxx %plugin -std=c++20 -g %s -S -emit-llvm -o - | %verify-ir
// RUN: %clangxx %plugin -std=c++20 -DSTEPS -fsyntax-only -Xclang -verify %s

#include <pthread.h>

#include <coroutine>

// NOLINTBEGIN(readability-identifier-naming,readability-convert-member-functions-to-static)
struct Task {
  struct promise_type {
    Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(int /*value*/) { return {}; }
    void return_void() {}
    void unhandled_exception() { throw; }
  };
  std::coroutine_handle<> handle;
};

struct Declines : std::suspend_always {
  bool await_suspend(std::coroutine_handle<> /*handle*/) { return false; }
};

struct Transfers : std::suspend_always {
  std::coroutine_handle<> await_suspend(std::coroutine_handle<> /*handle*/) const { return next; }
  std::coroutine_handle<> next;
};
// NOLINTEND(readability-identifier-naming,readability-convert-member-functions-to-static)

[[autoprof::range]] void work() {}

[[autoprof::range]] Task hops() {
  work();
  co_await std::suspend_never();
  work();
  [[autoprof::range("block")]] {
    co_yield 1;
    work();
  }
  co_await Declines();
}

[[autoprof::range]] Task throws() {
  co_await std::suspend_always();
  throw 1;
}

template <class T>
[[autoprof::range]] Task abandoned() {
  co_await std::suspend_always();
  work();
}

[[autoprof::range]] Task handsOver(Task next) {
  co_await Transfers{{}, next.handle};
}

void* resume(void* address) {
  pthread_setname_np(pthread_self(), "second");
  std::coroutine_handle<>::from_address(address).resume();
  work();
  return nullptr;
}

int main() {
  const Task hopping = hops();
  hopping.handle.resume();
  pthread_t thread{};
  pthread_create(&thread, nullptr, resume, hopping.handle.address());
  pthread_join(thread, nullptr);
  hopping.handle.destroy();

  const Task throwing = throws();
  throwing.handle.resume();
  try {
    throwing.handle.resume();
  } catch (int) {
    work();
  }

  const Task left = abandoned<int>();
  handsOver(left).handle.resume();
  left.handle.destroy();
  work();
}

//      CHECK:lost: none
// CHECK-NEXT:thread {{.*}}
// CHECK-NEXT:  hops
// CHECK-NEXT:    work
// CHECK-NEXT:    work
// CHECK-NEXT:    block
// CHECK-NEXT:  throws
// CHECK-NEXT:  throws
// CHECK-NEXT:  work
// CHECK-NEXT:  handsOver
// CHECK-NEXT:  abandoned<int>
// CHECK-NEXT:  work
// CHECK-NEXT:thread second
// CHECK-NEXT:  hops
// CHECK-NEXT:    block
// CHECK-NEXT:      work
// CHECK-NEXT:  hops
// CHECK-NEXT:  work

#ifdef STEPS
namespace rejected {

// expected-warning@+1 {{'rejected::step' is a coroutine, which can be a range but not a step}}
[[autoprof::step]] Task step() {
  co_return;
}

Task loop() {
  // expected-warning@+1 {{a step cannot span a coroutine's suspension}}
  [[autoprof::step]] for (;;)
    co_yield 1;
  [[autoprof::step]] for (;;)
    work();
}

}  // namespace rejected
#endif
