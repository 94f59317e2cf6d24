// exit inside a step, on any thread, saves the window and keeps the status, while other threads go
// on recording and stepping.
// RUN: %build %s
// DEFINE: %{exits} = rm -rf %t.out && %profile AUTOPROF_STEPS=train=1:5 sh -c '%t $0; echo status $?'
// RUN: %{exits} main 2>&1 | FileCheck %s --check-prefix=SAYS
// RUN: %show-trace %t.out | FileCheck %s --check-prefixes=CHECK,MAIN
// RUN: %{exits} other 2>&1 | FileCheck %s --check-prefix=SAYS
// RUN: %show-trace %t.out | FileCheck %s --check-prefixes=CHECK,OTHER
// SAYS: recorded steps 1-2 of "train", cut short by exit
// SAYS: status 7
// CHECK:      lost: ranges_cut={{[0-9]+$}}
// CHECK:      ProfilerStep#1{{$}}
// CHECK-NEXT: ProfilerStep#2 (cut)
// MAIN-NEXT:    quit (cut)
// CHECK:      thread busy
// CHECK:        spin
// OTHER:      thread quitter
// OTHER-NEXT:   quit (cut)
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <thread>

std::atomic<long> spins;

[[autoprof::range]] void spin() {
  ++spins;
  usleep(50);
}

[[autoprof::step("background")]] void background() {
  spin();
}

[[autoprof::range]] void quit() {
  std::exit(7);
}

[[autoprof::step("train")]] void train(int number, bool quitsItself) {
  for (const long seen = spins; spins < seen + 20;) usleep(100);
  if (number < 2) return;
  if (quitsItself) quit();
  std::thread([] {
    pthread_setname_np(pthread_self(), "quitter");
    quit();
  }).join();
}

int main(int /*argc*/, char** argv) {
  for (int i = 0; i < 4; ++i) {
    std::thread([] {
      pthread_setname_np(pthread_self(), "busy");
      while (true) background();
    }).detach();
  }
  for (int i = 0;; ++i) train(i, argv[1][0] == 'm');
}
