// A libtorch that autoprof does not know costs the operators and one line, and never the job.
// NO-SANITIZERS: the library reads a class of another size on purpose
//
// RUN: rm -rf %t && mkdir -p %t/{renamed,grown,copied} && cd %t
// DEFINE: %{library} = %clangxx -O1 -shared -fPIC %S/Inputs/future_torch.cpp
// RUN: %{library} -DRENAMED -o renamed/libtorch_cpu.so
// RUN: %{library} -DGROWN -o grown/libtorch_cpu.so
// RUN: %{library} -DCOPIED -o copied/libtorch_cpu.so
// RUN: %clangxx %s %link-runtime -o program
// RUN: export AUTOPROF_STEPS=1 AUTOPROF_SHAPES=1 AUTOPROF_QUIET=1 AUTOPROF_DIR=out
//
// RUN: ./program renamed/libtorch_cpu.so 2>&1 | FileCheck %s --check-prefixes=CHECK,RENAMED
// RUN: ./program grown/libtorch_cpu.so 2>&1 | FileCheck %s --check-prefixes=CHECK,LAYOUT
// RUN: ./program copied/libtorch_cpu.so 2>&1 | FileCheck %s --check-prefixes=CHECK,LAYOUT
// CHECK:        PyTorch's operators are not recorded, as {{.*}}libtorch_cpu.so" is of an unknown
// RENAMED-SAME: it has no function _ZN2at17addGlobalCallback
// LAYOUT-SAME:  RecordFunctionCallback has a layout that autoprof does not know
// CHECK-SAME:   use PyTorch 2.4 or later, or a newer autoprof
// CHECK-NOT:    PyTorch
// CHECK:        0 callbacks were left
//
// RUN: %show-trace out | grep -c '^    operators' | grep -x 3
// RUN: grep -l "PyTorch's operators are not recorded" out/*/*/*.summary.txt | count 3
//
// One that comes late and unannounced is noticed.
// RUN: ./program grown/libtorch_cpu.so unannounced 2>&1 | FileCheck %s --check-prefix=LATE
// LATE: operators are missing, as it was loaded late; {{.*}} call autoprof_attach_torch()
//
// Without PyTorch, only a window that names it says so.
// RUN: env AUTOPROF_SHAPES=0 ./program 2>&1 | count 0
// RUN: env AUTOPROF_ACTIVITIES=cpu,torch ./program 2>&1 | FileCheck %s --check-prefix=ABSENT
// ABSENT: activities has torch, but no libtorch_cpu.so was found

#include <dlfcn.h>

#include <cstdio>

#include "autoprof/autoprof.h"

int main(int count, char** arguments) {
  // The runtime has looked for PyTorch by now.
  autoprof_get_option("steps");
  void* library = count > 1 ? dlopen(arguments[1], RTLD_NOW) : nullptr;
  for (int step = 0; step < 3; ++step) {
    if (count < 3) autoprof_attach_torch();
    autoprof_next_step(nullptr);
    autoprof_range_push("operators");
    autoprof_range_pop();
  }
  autoprof_flush();
  if (!library) return count > 1;
  const auto callbackCount = reinterpret_cast<int (*)()>(dlsym(library, "callbackCount"));
  std::fprintf(stderr, "%d callbacks were left\n", callbackCount());
}
