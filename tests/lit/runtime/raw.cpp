// outputs=raw saves a window as one file, from which the command gets what the runtime would have.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %clangxx -O1 -pthread %plugin -fplugin-arg-autoprof-shapes %link-runtime %s -o program
// RUN: export AUTOPROF_STEPS=1:3 AUTOPROF_SHAPES=1
//
// RUN: env AUTOPROF_DIR=alone AUTOPROF_OUTPUTS=raw ./program 2>&1 | FileCheck %s --check-prefix=ALONE
// ALONE-NOT: Range
// ALONE:     autoprof: saved {{.*}}/rank0.{{[0-9]+}}.dump
// RUN: test "$(find alone -type f | wc -l)" = 1
// RUN: %python %S/Inputs/damage.py %autoprof alone/*/*/*.dump
//
// RUN: env AUTOPROF_DIR=both AUTOPROF_OUTPUTS=trace,raw AUTOPROF_METADATA=lr=0.1 ./program
// RUN: %autoprof merge both/*/*/*.json.gz -o from-trace.json
// RUN: %autoprof merge both/*/*/*.dump -o from-raw.json
// RUN: %python %S/Inputs/same_events.py from-trace.json from-raw.json
// RUN: %show-trace from-raw.json | grep "thread helper"
// RUN: %autoprof report both/*/*/*.json.gz | sed 2d > from-trace.txt
// RUN: %autoprof report both/*/*/*.dump | sed 2d | diff from-trace.txt -
//
// A window that was saved in both forms is read once.
// RUN: %autoprof report both | sed 2d | diff from-trace.txt -
// RUN: %autoprof report both/*/*/* | sed 2d | diff from-trace.txt -
//
// RUN: gzip -c both/*/*/*.dump | %autoprof report - | sed 2d | diff from-trace.txt -
#include <pthread.h>

#include <autoprof/autoprof.hpp>
#include <thread>

[[autoprof::range]] void leaf() {
  asm volatile("");
}

[[autoprof::range]] void layer(int width) {
  autoprof::arg("width", width);
  autoprof_metric("flops", width);
  for (int i = 0; i < 5000; ++i) leaf();
}

[[autoprof::step]] void step() {
  std::thread helper([] {
    pthread_setname_np(pthread_self(), "helper");
    layer(2);
  });
  for (int i = 0; i < 3; ++i) layer(i);
  helper.join();
}

int main() {
  for (int i = 0; i < 4; ++i) step();
}
