// A module as the first release's plugin compiled it. It includes none of autoprof's headers, and
// must work with every later runtime, so never change it: a new interface gets a new test.
// RUN: rm -rf %t.out && %gcc -O1 %s -o %t -ldl
// RUN: %profile AUTOPROF_NAME=n AUTOPROF_STEPS=1 AUTOPROF_CAPTURES=eval AUTOPROF_SHAPES=1 %t %lib-dir/libautoprof_rt.so.1 2>%t.err
// RUN: %show-trace %t.out --args | FileCheck %s
// RUN: FileCheck %s --check-prefix=RULES --implicit-check-not=range=forward < %t.err
#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

typedef struct {
  uint32_t id, type;
  const char *name, *file, *rules;
  uint32_t line;
} Site;

typedef struct Describer {
  uint32_t wantsShapes;
  void (*parameter)(struct Describer*, const char*, const char*);
  void (*dims)(struct Describer*, const int64_t*, size_t);
  void (*value)(struct Describer*, int64_t, int);
  void (*label)(struct Describer*, const char*, size_t);
  void (*kind)(struct Describer*, const char*, size_t);
} Describer;

static struct {
  volatile uint8_t rangesOn, stepsOn, shapesOn;
  uint32_t (*rangeBegin)(Site*);
  void (*rangeEnd)(uint32_t);
  Describer* (*describe)(Site*);
  uint32_t (*enter)(Site*, Describer*);
  void (*leave)(uint32_t);
  uint32_t (*checkpoint)(void);
  void (*unwind)(uint32_t);
  void (*declareRules)(const char*);
  // Not part of the module: the runtime must leave it alone.
  uint64_t neighbour;
} module;

static Site forward = {0, 0, "forward", "model.c", "range=forward\n", 10};
static Site layer = {0, 0, "layer", "model.c", NULL, 20};
static Site abandoned = {0, 0, "abandoned", NULL, NULL, 0};
static Site step = {0, 1, "step", "main.c", NULL, 30};
static Site capture = {0, 2, "eval", "main.c", NULL, 40};
static Site stepBegin = {0, 3, "before", "main.c", NULL, 50};
static Site stepEnd = {0, 4, "after", "main.c", NULL, 60};

static void callLayer(void) {
  Describer* describer = module.describe(&layer);
  describer->label(describer, "fc1 and more", 3);
  if (module.shapesOn && describer->wantsShapes) {
    describer->parameter(describer, "x", "Matrix");
    describer->dims(describer, (const int64_t[]){2, 3}, 2);
    describer->parameter(describer, "n", "unsigned long");
    describer->value(describer, -1, 1);
  }
  module.rangeEnd(module.enter(&layer, describer));
}

static void callForward(void) {
  if (!module.rangesOn) return;
  const uint32_t range = module.rangeBegin(&forward);
  const uint32_t beforeJump = module.checkpoint();
  module.rangeBegin(&abandoned);
  module.unwind(beforeJump);
  callLayer();
  module.rangeEnd(range);
}

int main(int argc, char** argv) {
  void* runtime = dlopen(argv[argc - 1], RTLD_NOW | RTLD_NODELETE);
  ((void (*)(void*))dlsym(runtime, "autoprof_attach_v1"))(&module);
  if (!module.stepsOn || module.rangesOn) abort();
  module.declareRules("range=forward\nrange=absent\n");
  module.rangeEnd(0);
  module.leave(0);

  for (int i = 0; i < 2; ++i) {
    Describer* describer = module.describe(&step);
    describer->kind(describer, "decode", 6);
    const uint32_t token = module.enter(&step, describer);
    callForward();
    module.leave(token);
  }
  const uint32_t token = module.enter(&capture, NULL);
  callForward();
  module.leave(token);
  for (int i = 0; i < 3; ++i) module.enter(&stepBegin, NULL);
  for (int i = 0; i < 3; ++i) module.enter(&stepEnd, NULL);

  ((void (*)(void*))dlsym(runtime, "autoprof_detach_v1"))(&module);
  return module.stepsOn || module.rangesOn || module.neighbour != 0;
}

// CHECK:      trace n-after-1
// CHECK:        ProfilerStep#1 {{.*}}line=60
// CHECK:      trace n-before-1
// CHECK:        ProfilerStep#1 {{.*}}line=50
// CHECK:      trace n-decode-1
// CHECK-NEXT: lost: none
// CHECK-NEXT: thread
// CHECK-NEXT: {{^}}  ProfilerStep#1 {{.*}}line=30
// CHECK-NEXT: {{^}}    forward file="model.c" line=10
// CHECK-NEXT: {{^}}      abandoned
// CHECK-NEXT: {{^}}      layer[fc1]
// CHECK-DAG:    Input Dims={{\[\[2, 3\], \[\]\]}}
// CHECK-DAG:    Input names=["x", "n"]
// CHECK-DAG:    Concrete Inputs=["", "18446744073709551615"]
// CHECK:      trace n-eval-0
// CHECK:      {{^}}  eval
// CHECK-NEXT: {{^}}    forward

// RULES: range=absent
