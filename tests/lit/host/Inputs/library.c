// An instrumented library that calls the API, and its host, while the loader's lock is held.
#include <autoprof/autoprof.h>

__attribute__((weak)) void whileLoading(void);

AUTOPROF_RANGE void inLibrary(void) {}

__attribute__((constructor)) static void load(void) {
  autoprof_set_metadata("library", "loaded");
  if (whileLoading) whileLoading();
}

__attribute__((destructor)) static void unload(void) {
  autoprof_set_metadata("library", "unloaded");
  inLibrary();
}
