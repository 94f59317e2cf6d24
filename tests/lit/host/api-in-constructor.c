// A library's constructor and destructor may call the API, which they do under the loader's lock,
// while another thread opens and closes windows.
// NO-SANITIZERS: their malloc comes before the heap library's
// RUN: %enter && %build -rdynamic %s -o program && %build-library %S/Inputs/library.c -o library.so
// RUN: for activities in cpu,heap auto,mem; do for call in nothing step capture flush; do \
// RUN:   %profile LD_PRELOAD=%heap-library AUTOPROF_SCHEDULE=wait=9,active=1 ./program $activities $call \
// RUN:   || exit 1; done; done
#include <autoprof/autoprof.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "Inputs/require.h"

static autoprof_option activities = {"activities", NULL};
static const char* call;
static atomic_bool isDone;

static void takeCapture(void) {
  autoprof_capture* capture = autoprof_capture_begin("capture", &activities, 1);
  usleep(100);
  REQUIRE(autoprof_capture_end(capture) > 0);
  autoprof_capture_free(capture);
}

// The library's constructor calls this, after it has set some metadata.
void whileLoading(void) {
  // The pause makes it likely that the other thread comes to want the loader meanwhile.
  usleep(300);
  autoprof_set_metadata("library", "still loading");
  if (strcmp(call, "step") == 0) autoprof_next_step("load");
  if (strcmp(call, "capture") == 0) takeCapture();
  if (strcmp(call, "flush") == 0) autoprof_flush();
}

static void* loadAndUnload(void* unused) {
  while (!isDone) {
    void* library = dlopen("./library.so", RTLD_NOW);
    REQUIRE(library);
    dlclose(library);
    usleep(50);
  }
  return unused;
}

int main(int argc, char** argv) {
  REQUIRE(argc == 3);
  activities.value = argv[1];
  call = argv[2];
  pthread_t loader;
  REQUIRE(pthread_create(&loader, NULL, loadAndUnload, NULL) == 0);
  for (int i = 0; i < 20; ++i) takeCapture();
  isDone = 1;
  pthread_join(loader, NULL);
}
