// One thread loads a library that brings CUDA, and its constructor calls autoprof while it holds
// the loader's lock. A window that closes on another thread meanwhile must not wait for that lock
// with one of its own held.
// RUN: mkdir -p %t && %gcc -DBACKEND -shared -fPIC %s %link-runtime -Wl,--no-as-needed %sim-dir/lib/libcuda.so.1 -o %t/backend.so
// RUN: %gcc -rdynamic -pthread %s %link-runtime -ldl -o %t/program
// RUN: %on-sim AUTOPROF_STEPS=0 %t/program %t/backend.so
// RUN: %show-trace %t/out | grep ProfilerStep#0
#include <autoprof/autoprof.h>
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#ifdef BACKEND
extern sem_t loading;

__attribute__((constructor)) static void start(void) {
  sem_post(&loading);
  usleep(200000);
  autoprof_set_metadata("backend", "cuda");
}
#else
sem_t loading;

static void* load(void* path) {
  if (!dlopen(path, RTLD_NOW)) _exit(1);
  return NULL;
}

int main(int argc, char** argv) {
  pthread_t loader;
  sem_init(&loading, 0, 0);
  const autoprof_token step = autoprof_step_begin(NULL);
  pthread_create(&loader, NULL, load, argv[argc - 1]);
  sem_wait(&loading);
  autoprof_step_end(step);
  return pthread_join(loader, NULL);
}
#endif
