// The part of ATen/record_function.h that needs no compiler: exported functions, and two types
// that have been the same since PyTorch 2.0.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <stdexcept>

namespace autoprof::torch {

/// Why something of PyTorch's cannot be used, with the way out.
class Unavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct RecordFunction;

/// PyTorch keeps one from a call's start to its end, and then deletes it.
class ObserverContext {
 public:
  virtual ~ObserverContext() = default;
};

using CallbackHandle = uint64_t;

struct Callback {
  /// RecordScope::USER_SCOPE, which `record_function` has.
  static constexpr size_t kUserScope = 7;
  /// Those of operators, nodes, TorchScript's functions and the static runtime. The rest are for
  /// mobile builds, and each scope that has a callback slows every node.
  static constexpr std::array<size_t, 5> kOperatorScopes{0, 1, 2, 8, 9};

  std::unique_ptr<ObserverContext> (*start)(const RecordFunction&) = nullptr;
  void (*end)(const RecordFunction&, ObserverContext*) = nullptr;
  double samplingProbability = 0;
  std::array<bool, 10> scopes{};
  /// Three flags, and padding.
  std::array<bool, 6> needs{};
};

struct RecordFunctionApi {
  /// Finds the functions in a libtorch, and checks that it reads a Callback as it is meant.
  /// Throws Unavailable.
  explicit RecordFunctionApi(void* library);

  CallbackHandle (*addGlobalCallback)(Callback) = nullptr;
  /// On a thread that has run no operator, this calls the loader.
  void (*removeCallback)(CallbackHandle) = nullptr;
  const char* (*name)(const RecordFunction*) = nullptr;
  bool (*isAsync)(const RecordFunction*) = nullptr;

  enum class Profiler : uint8_t { None, Legacy, Kineto, Nvtx };
  /// Which of PyTorch's own is running on this thread.
  Profiler runningProfiler() const {
    return profilerType_ ? static_cast<Profiler>(profilerType_()) : Profiler::None;
  }

 private:
  int (*profilerType_)() = nullptr;
};

}  // namespace autoprof::torch
