// Each module has its own NVTX instance: the program, a linked library and one opened later.
//
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %gcc %cuda-includes -shared -fPIC %S/Inputs/library.c -o liblinked.so
// RUN: cp liblinked.so opened.so
// RUN: %clang %plugin %cuda-includes %s -L. -llinked -Wl,-rpath,%t -ldl -o program
// RUN: env AUTOPROF_STEPS=0 AUTOPROF_DIR=all ./program
// RUN: %show-trace all | FileCheck %s --check-prefixes=CHECK,LINKED --strict-whitespace
//
// An empty variable counts as unset.
// RUN: env AUTOPROF_STEPS=0 AUTOPROF_DIR=empty NVTX_INJECTION64_PATH= ./program
// RUN: %show-trace empty | FileCheck %s --check-prefixes=CHECK,LINKED --strict-whitespace
//
// A library that calls NVTX before the runtime is loaded stays silent, and the others do not.
// RUN: %gcc %cuda-includes -shared -fPIC -DEAGER %S/Inputs/library.c -o liblinked.so
// RUN: env AUTOPROF_STEPS=0 AUTOPROF_DIR=late ./program
// RUN: %show-trace late | FileCheck %s --strict-whitespace
//
// Naming the runtime as the tool brings that library in too.
// RUN: env AUTOPROF_STEPS=0 AUTOPROF_DIR=named NVTX_INJECTION64_PATH=%lib-dir/libautoprof_rt.so ./program
// RUN: %show-trace named | FileCheck %s --check-prefixes=CHECK,LINKED --strict-whitespace

#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>

void libraryWork(void);

//       CHECK: {{^}}  ProfilerStep#0
//  CHECK-NEXT: {{^}}    linked
// LINKED-NEXT: {{^}}      library work
//  CHECK-NEXT: {{^}}    opened and closed
//  CHECK-NEXT: {{^}}      library work
//   CHECK-NOT: {{.}}
__attribute__((autoprof_step)) static void step(void) {
  nvtxRangePushA("linked");
  libraryWork();
  nvtxRangePop();

  nvtxRangePushA("opened and closed");
  void* opened = dlopen("./opened.so", RTLD_NOW);
  ((void (*)(void))dlsym(opened, "libraryWork"))();
  dlclose(opened);
  nvtxRangePop();
}

int main(void) {
  step();
  return 0;
}
