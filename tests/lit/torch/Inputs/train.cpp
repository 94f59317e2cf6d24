// A libtorch program that knows of autoprof only its steps. It includes ATen alone, as torch.h
// takes several times as long to compile.
#include <ATen/core/Tensor.h>
#include <ATen/ops/mm.h>
#include <ATen/ops/ones.h>
#include <ATen/record_function.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "autoprof/autoprof.h"

namespace {

void train(const at::Tensor& weights) {
  at::Tensor loss;
  {
    RECORD_USER_SCOPE("forward");
    loss = at::mm(at::ones({4, 8}), weights).relu().sum();
  }
  autoprof_range_push("backward");
  loss.backward();
  autoprof_range_pop();
}

void endOnAnotherThread() {
  at::RecordFunction handedOver(at::RecordScope::USER_SCOPE);
  if (handedOver.isActive()) handedOver.before("handed over");
  std::thread([&] { handedOver.end(); }).join();
}

void crash() {
  RECORD_USER_SCOPE("doomed");
  std::abort();
}

}  // namespace

int main(int count, char** arguments) {
  const auto isAsked = [&](const char* what) {
    return count > 1 && std::strcmp(arguments[1], what) == 0;
  };
  const at::Tensor weights = at::ones({8, 2}).requires_grad_();
  for (int step = 0; step < 4; ++step) {
    autoprof_next_step(nullptr);
    train(weights);
    if (isAsked("threads")) endOnAnotherThread();
    if (isAsked("crash") && step == 2) crash();
  }
  std::printf("gradient %g, callbacks %d\n", weights.grad().sum().item<float>(),
              at::hasGlobalCallbacks());
}
