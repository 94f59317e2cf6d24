// A thread that only computes may be cancelled at any instruction, and so inside any hook.
// NO-SANITIZERS: their own code cannot be cancelled so
// RUN: %enter && %clang -O1 -pthread %plugin %s -o program
// RUN: for steps in all 1000000000; do \
// RUN:   %profile AUTOPROF_STEPS=$steps AUTOPROF_OUTPUTS=summary ./program | grep -x 'cancelled 300' || exit 1; done
#include <autoprof/autoprof.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

static sem_t isCancellable;
static volatile int sink;

AUTOPROF_RANGE __attribute__((noinline)) static void work(void) {
  ++sink;
}

AUTOPROF_STEP __attribute__((noinline)) static void step(void) {
  for (int i = 0; i < 20; ++i) work();
}

static void* compute(void* unused) {
  sem_post(&isCancellable);
  pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);  // NOLINT: hosts do ask for it
  for (;;) step();
  return unused;
}

int main(void) {
  int cancelled = 0;
  sem_init(&isCancellable, 0, 0);
  for (int round = 0; round < 300; ++round) {
    pthread_t thread;
    void* result = NULL;
    pthread_create(&thread, NULL, compute, NULL);
    sem_wait(&isCancellable);
    usleep(round % 50);
    pthread_cancel(thread);
    pthread_join(thread, &result);
    cancelled += result == PTHREAD_CANCELED;
  }
  printf("cancelled %d\n", cancelled);
}
