// Keeps autoprof's callbacks in PyTorch's global list for just as long as anything wants them.
#pragma once

#include <array>
#include <atomic>

#include "sources/torch/bridge/operators.h"
#include "sources/torch/record_function.h"

namespace autoprof::torch {

enum class Want { Operators, Inputs, Watch };

/// While one lives, calls reach `operators.h`. Make and destroy it inside a RuntimeScope. Neither
/// calls the loader.
class CallbackDemand {
 public:
  explicit CallbackDemand(Want want);
  CallbackDemand(const CallbackDemand&) = delete;
  CallbackDemand& operator=(const CallbackDemand&) = delete;
  ~CallbackDemand();

 private:
  Want want_;
  int forks_;  ///< that led to the process in which it was made
};

/// What an operator's thread reads of them.
struct CallbackState {
  std::atomic<const RecordFunctionApi*> api{nullptr};
  std::atomic<const BridgeOperators*> bridge{nullptr};
  std::array<std::atomic<int>, 3> demands{};
  std::atomic<bool> mayHaveNeedless{false};

  bool wants(Want want) const {
    return demands[static_cast<size_t>(want)].load(std::memory_order_relaxed) > 0;
  }
};
inline CallbackState callbackState;

/// These serve the demands that are alive already, too. The first call of each counts.
void connectCallbacks(const RecordFunctionApi& api, const std::array<Callback, 2>& callbacks);
void connectBridge(const BridgeOperators& bridge);

/// Call it only from a callback. There, PyTorch's thread-local state exists, so that no loader is
/// needed, and its statics have not been destroyed.
void removeNeedlessCallbacks();

/// The parent's demands no longer count.
void resetCallbacksInChild();

}  // namespace autoprof::torch
