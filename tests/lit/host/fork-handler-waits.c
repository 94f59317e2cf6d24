// One of the host's fork handlers, which runs after autoprof's, waits for a lock. Its holder takes
// steps, captures and a new thread's ranges meanwhile, and a child's handler calls the API.
// NO-TSAN: it cannot start a thread during a fork
// RUN: %enter && %clang -O1 -pthread %plugin %link-runtime %s -o program
// RUN: %profile AUTOPROF_STEPS=1:3 AUTOPROF_NAME=n ./program
// RUN: %show-trace out | FileCheck %s
// CHECK: trace n-held-0
// CHECK: trace n-step-1
// CHECK: ProfilerStep#1
// CHECK: ProfilerStep#2
#include <autoprof/autoprof.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t isLocked, isForking;

static void lock(void) {
  sem_post(&isForking);
  pthread_mutex_lock(&mutex);
}

static void unlock(void) {
  pthread_mutex_unlock(&mutex);
}

static void unlockInChild(void) {
  autoprof_set_worker("child");
  unlock();
}

static void watchForks(void) {
  pthread_atfork(lock, unlock, unlockInChild);
}

// The handler that is registered first runs last before the fork, and first after it.
__attribute__((section(".preinit_array"),
               used)) static void (*beforeAllLibraries)(void) = watchForks;

AUTOPROF_RANGE static void* work(void* unused) {
  return unused;
}

AUTOPROF_STEP static void step(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  pthread_join(thread, NULL);
}

static void* hold(void* unused) {
  pthread_mutex_lock(&mutex);
  sem_post(&isLocked);
  sem_wait(&isForking);
  for (int i = 0; i < 4; ++i) step();
  autoprof_capture* capture = autoprof_capture_begin("held", NULL, 0);
  autoprof_capture_end(capture);
  autoprof_capture_free(capture);
  pthread_mutex_unlock(&mutex);
  return unused;
}

int main(void) {
  sem_init(&isLocked, 0, 0);
  sem_init(&isForking, 0, 0);
  pthread_t holder;
  pthread_create(&holder, NULL, hold, NULL);
  sem_wait(&isLocked);
  if (fork() == 0) _exit(0);
  int status = -1;
  wait(&status);
  return pthread_join(holder, NULL) != 0 || status != 0;
}
