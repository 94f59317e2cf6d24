// What every function of the simulated libcupti does around its own work.
#pragma once

#include <cupti.h>

#include <cstdint>
#include <string>

namespace cudasim {

// The activity API needs no subscription, and Kineto has none from August 2026.
enum class Requires { Driver, LiveCupti, Subscriber };

// Checks the contract and logs the call. Returns the error with which it must fail, if any.
CUptiResult admit(const char* function, Requires requirement, const std::string& detail = {});
// Checks alone, for the functions that a client calls too often to log.
CUptiResult admitQuietly(const char* function);

// The address if this version has the function and no fault hides it, else null.
void* exported(const char* function, uint32_t sinceVersion, void* address);

}  // namespace cudasim

// Defines a function that exists from a version on. It is an indirect function, so that dlsym
// decides at run time whether to find it.
#define CUPTI_FUNCTION(name, sinceVersion, parameters)                                 \
  static CUptiResult name##Body parameters;                                            \
  extern "C" {                                                                         \
  __attribute__((visibility("hidden"))) decltype(&name##Body) name##Resolver() {       \
    return reinterpret_cast<decltype(&name##Body)>(                                    \
        cudasim::exported(#name, sinceVersion, reinterpret_cast<void*>(&name##Body))); \
  }                                                                                    \
  CUptiResult name parameters __attribute__((ifunc(#name "Resolver")));                \
  }                                                                                    \
  static CUptiResult name##Body parameters

#define ADMIT(...) \
  if (const CUptiResult refusal = cudasim::admit(__VA_ARGS__)) return refusal
