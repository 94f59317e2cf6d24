// A libtorch program that knows of autoprof only its steps. It includes ATen alone, as torch.h
// takes several times as long to compile.
#include <ATen/core/Tensor.h>
#include <ATen/ops/mm.h>
#include <ATen/ops/ones.h>
#include <ATen/record_function.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <thread>

#include "autoprof/autoprof.h"

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#endif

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

/// PyTorch's builds for the CPU have no emit_nvtx. It is such a callback, with such names.
void emitNvtx() {
#ifdef NVTX_VERSION
  const auto push = [](const at::RecordFunction& call) {
    nvtxRangePushA((std::string(call.name()) + ", op_id = 7").c_str());
    return std::unique_ptr<at::ObserverContext>();
  };
  const auto pop = [](const at::RecordFunction&, at::ObserverContext*) { nvtxRangePop(); };
  at::addThreadLocalCallback(at::RecordFunctionCallback(push, pop));
#endif
}

void outliveCaller() {
  at::RecordFunction call(at::RecordScope::USER_SCOPE);
  {
    RECORD_USER_SCOPE("caller");
    call._setAsync();
    if (call.isActive()) call.before("asynchronous");
  }
  std::thread([&] { call.end(); }).join();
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
    if (isAsked("emit-nvtx") && step == 0) emitNvtx();
    train(weights);
    if (isAsked("threads")) endOnAnotherThread();
    if (isAsked("threads")) outliveCaller();
    if (isAsked("crash") && step == 2) crash();
  }
  std::printf("gradient %g, callbacks %d\n", weights.grad().sum().item<float>(),
              at::hasGlobalCallbacks());
}
