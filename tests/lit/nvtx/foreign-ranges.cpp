// Every form of NVTX call is recorded once, beside autoprof's own ranges, with no variable set.
//
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %clangxx %plugin %cuda-includes %s -pthread -o program
// RUN: env AUTOPROF_STEPS=1 ./program
// RUN: %show-trace . --categories --arg domain | FileCheck %s --strict-whitespace --match-full-lines
//
// Without "nvtx" among the activities, they are left out.
// RUN: env AUTOPROF_STEPS=1 AUTOPROF_ACTIVITIES=cpu AUTOPROF_DIR=cpu ./program
// RUN: %show-trace cpu | FileCheck %s --check-prefix=CPU
//      CPU: ProfilerStep#1
// CPU-NEXT: merged
//  CPU-NOT: {{.}}

#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <unistd.h>

#include <thread>

static nvtxEventAttributes_t event(nvtxMessageType_t type, nvtxMessageValue_t message) {
  nvtxEventAttributes_t attributes{};
  attributes.version = NVTX_VERSION;
  attributes.size = sizeof attributes;
  attributes.messageType = type;
  attributes.message = message;
  return attributes;
}

[[autoprof::range]] static void merged() {
  nvtxRangePushA("merged");
  nvtxRangePop();
}

//      CHECK:lost: none
// CHECK-NEXT:thread program
// CHECK-NEXT:  ProfilerStep#1 <user_annotation>
[[autoprof::step]] static void step(nvtxDomainHandle_t domain, nvtxStringHandle_t registered) {
  // CHECK-NEXT:    plain <user_annotation>
  // CHECK-NEXT:      merged <cpu_op>
  // CHECK-NEXT:      wide é€𝄞 <user_annotation>
  // CHECK-NEXT:        a mark (mark) <{{.*}}>
  nvtxRangePushA("plain");
  merged();
  nvtxRangePushW(L"wide é€𝄞");
  nvtxMarkA("a mark");
  nvtxRangePop();
  nvtxRangePop();

  // CHECK-NEXT:    registered early <user_annotation> domain="solver"
  // CHECK-NEXT:      wide mark (mark) <{{.*}}> domain="solver"
  const auto byHandle = event(NVTX_MESSAGE_TYPE_REGISTERED, {.registered = registered});
  const auto wide = event(NVTX_MESSAGE_TYPE_UNICODE, {.unicode = L"wide mark"});
  nvtxDomainRangePushEx(domain, &byHandle);
  nvtxDomainMarkEx(domain, &wide);
  nvtxDomainRangePop(domain);

  // CHECK-NEXT:thread by kernel id
  // CHECK-NEXT:  first worker <user_annotation>
  std::thread([] {
    nvtxNameOsThreadA(gettid(), "by kernel id");
    nvtxRangePushA("first worker");
    nvtxRangePop();
  }).join();

  // CHECK-NEXT:thread by pthread id, and longer than the kernel allows
  // CHECK-NEXT:  second worker <user_annotation>
  std::thread([] {
    nvtxNameOsThreadW(pthread_self(), L"by pthread id, and longer than the kernel allows");
    nvtxRangePushA("second worker");
    nvtxRangePop();
  }).join();
}
// CHECK-NOT:{{.}}

int main() {
  nvtxDomainHandle_t domain = nvtxDomainCreateW(L"solver");
  nvtxStringHandle_t registered = nvtxDomainRegisterStringA(domain, "registered early");
  for (int i = 0; i < 3; ++i) step(domain, registered);
  nvtxDomainDestroy(domain);
}
