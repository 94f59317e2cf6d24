// One runtime or driver call as CUPTI shows it: two callbacks, a correlation id and a record.
#pragma once

#include <cupti.h>

#include <cstdint>

#include "clock.h"

namespace cudasim {

class ApiCall {
 public:
  ApiCall(CUpti_CallbackDomain domain, uint32_t id, const void* params, const char* kernel);
  ApiCall(const ApiCall&) = delete;
  ApiCall& operator=(const ApiCall&) = delete;

  // Runs the call's body, which returns a CUresult or a cudaError_t.
  template <typename Body>
  auto run(Body body) {
    enter();
    const auto result = body();
    leave(result);
    return result;
  }

  // Of the call whose body this thread is running; 0 outside any.
  static uint32_t correlation();
  // Whether this thread is in a runtime call's body, so that a driver call is the runtime's own.
  static bool insideRuntime();
  static bool onOtherThreads();

 private:
  void enter();
  void leave(int result);
  void notify(CUpti_ApiCallbackSite site, int* result);
  void record(Time end, int result) const;

  CUpti_CallbackDomain domain_;
  uint32_t id_;
  const void* params_;
  const char* kernel_;
  ApiCall* outer_ = nullptr;
  uint32_t correlation_ = 0;
  uint64_t clientData_ = 0;
  bool traced_ = false;
  Time start_;
};

}  // namespace cudasim
