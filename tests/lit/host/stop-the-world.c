// A collector stops every thread with a signal, one of them inside malloc, and waits until all have
// taken it. A thread that opens and closes windows meanwhile takes it too.
// NO-SANITIZERS: they bring their own malloc, and put off signals themselves
// RUN: %enter && %build %s -o program
// RUN: %profile MALLOC_ARENA_MAX=1 AUTOPROF_SCHEDULE=wait=20,active=1 AUTOPROF_OUTPUTS=summary ./program
// RUN: ls out/*/*/*.summary.txt
#include <autoprof/autoprof.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static sem_t hasAnswered;
static sem_t mayGoOn;
static atomic_bool isOver;

static void awaitPost(sem_t* semaphore) {
  while (sem_wait(semaphore) != 0) continue;
}

static void stopHere(int number) {
  (void)number;
  sem_post(&hasAnswered);
  awaitPost(&mayGoOn);
  sem_post(&hasAnswered);
}

static void* takeSteps(void* unused) {
  while (!isOver) {
    autoprof_next_step("step");
    usleep(50);
  }
  return unused;
}

static void* allocate(void* unused) {
  while (!isOver) {
    void* volatile block = malloc(5000);
    free(block);
  }
  return unused;
}

int main(void) {
  sem_init(&hasAnswered, 0, 0);
  sem_init(&mayGoOn, 0, 0);
  signal(SIGPWR, stopHere);
  pthread_t threads[2];
  pthread_create(&threads[0], NULL, allocate, NULL);
  pthread_create(&threads[1], NULL, takeSteps, NULL);
  for (int round = 0; round < 300; ++round) {
    for (int i = 0; i < 2; ++i) {
      pthread_kill(threads[i], SIGPWR);
      awaitPost(&hasAnswered);
      usleep(500);
    }
    for (int i = 0; i < 2; ++i) sem_post(&mayGoOn);
    for (int i = 0; i < 2; ++i) awaitPost(&hasAnswered);
    usleep(200);
  }
  isOver = 1;
  for (int i = 0; i < 2; ++i) pthread_join(threads[i], NULL);
}
