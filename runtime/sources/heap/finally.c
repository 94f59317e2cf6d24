#include "sources/heap/finally.h"

struct Cleanup {
  void (*function)(void*);
  void* context;
};

static void run(const struct Cleanup* cleanup) {
  cleanup->function(cleanup->context);
}

void autoprofTryFinally(void (*body)(void*), void (*cleanup)(void*), void* context) {
  __attribute__((cleanup(run), unused)) const struct Cleanup guard = {cleanup, context};
  body(context);
}
