// A library with an NVTX instance of its own. With -DEAGER it calls NVTX as it is loaded.

#include <nvtx3/nvToolsExt.h>

#ifdef EAGER
__attribute__((constructor)) static void greet(void) {
  nvtxMarkA("loaded");
}
#endif

void libraryWork(void) {
  nvtxRangePushA("library work");
  nvtxRangePop();
}
