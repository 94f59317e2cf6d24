// Arguments describe a call, metrics add up in every output, and flows join threads.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %clangxx -pthread %link-runtime %s -o program
// RUN: %clangxx -std=c++11 -DAUTOPROF_DISABLE -Wall -Wextra -Werror -fsyntax-only %s
// Hardware counters would add metrics on some machines.
// RUN: export AUTOPROF_ACTIVITIES=cpu
// RUN: env AUTOPROF_STEPS=1:4 AUTOPROF_DIR=a ./program 2>&1 | FileCheck %s --check-prefix=TABLE
// RUN: %autoprof report a | FileCheck %s --check-prefix=TABLE
// TABLE:      Metrics, in all <b>=1" flops flops/s
// TABLE-DAG:  step* 1.5 18 G {{[0-9.]+ [GTP]$}}
// TABLE-DAG:  layer 1.5 18 G {{[0-9.]+ [GTP]$}}
// TABLE-DAG:  matmul 18 G {{[0-9.]+ [GTP]$}}
//
// RUN: env AUTOPROF_STEPS=1:4 AUTOPROF_DIR=b ./program twice
// RUN: %autoprof diff a b | FileCheck %s --check-prefix=DIFF --implicit-check-not='<b>'
// DIFF: matmul: flops 6 G 12 G +100.0%
//
// RUN: env AUTOPROF_STEPS=1:4 AUTOPROF_DIR=limits ./program limits
// RUN: %autoprof report limits -o limits.json
// RUN: not --crash env AUTOPROF_STEPS=1:9 AUTOPROF_DIR=dump ./program term
// RUN: %autoprof merge dump -o merged.json
// RUN: for format in json csv html; do %autoprof report a -o report.$format || exit 1; done
// RUN: %python %S/Inputs/attributes.py
#include <autoprof/autoprof.hpp>
#include <cmath>
#include <csignal>
#include <string>
#include <thread>

namespace {

void recurse(int depth) {
  AUTOPROF_SCOPE("recurse");
  autoprof_metric("visits", 1);
  if (depth > 1) recurse(depth - 1);
}

void passLimits() {
  AUTOPROF_SCOPE("limits");
  autoprof::arg("0 long", std::string(5000, 'x'));
  autoprof::arg("0 split", std::string(4095, 'x') + "\xc3\xa9");
  autoprof::arg("0 hash", UINT64_MAX);
  autoprof_metric("m\xfe", 1);
  autoprof_metric("m\xff", 2);
  recurse(4);
  for (int i = 0; i < 70; ++i) autoprof::arg(std::to_string(i), i);
  autoprof_metric("flops", NAN);
  autoprof_flow_end(404);
  std::thread([] { autoprof_metric("flops", 1); }).join();
}

void layer(int step, double flops) {
  const autoprof::Range range("layer");
  autoprof::arg("step", -1);
  for (int i = 0; i < 3; ++i) {
    AUTOPROF_SCOPE("matmul");
    autoprof_metric("flops", flops / 2);
    autoprof_metric("flops", flops / 2);
  }
  autoprof::arg("step", step);
  autoprof::arg("cut", "\"quoted\"\n</script>");
  autoprof::arg("scale", 0.25);
  autoprof::arg("loss", INFINITY);
  autoprof_metric("<b>=1\"", 0.5);

  autoprof_flow_begin(7);
  std::thread([] {
    AUTOPROF_SCOPE("consume");
    autoprof_flow_end(7);
  }).join();
}

}  // namespace

int main(int count, char** words) {
  const std::string way = count > 1 ? words[1] : "";
  for (int step = 0; step < 5; ++step) {
    const autoprof::Step scope;
    if (way == "term" && step == 4) std::raise(SIGTERM);
    layer(step, way == "twice" ? 4e9 : 2e9);
    if (way == "limits" && step == 2) passLimits();
  }
}
