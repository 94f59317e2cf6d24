#include "sources/torch/callbacks.h"

#include <cstdlib>
#include <mutex>
#include <utility>

#include "support/mutex.h"

namespace autoprof::torch {
namespace {

Mutex listMutex;
std::array<Callback, 2> ours;
// Each is 0 while its callback is not in the list.
std::array<CallbackHandle, 2> handles;
CallbackHandle inputsHandle = 0;
bool oursAskForInputs = false;
int forks = 0;
std::atomic<bool> listMayBeDestroyed{false};

bool wantsCalls() {
  return callbackState.wants(Want::Operators) || callbackState.wants(Want::Watch);
}

CallbackHandle addWithInputs(const BridgeOperators& bridge, const Callback& callback) {
  return bridge.addCallbackWithInputs(reinterpret_cast<void (*)()>(callback.start),
                                      reinterpret_cast<void (*)()>(callback.end),
                                      callback.scopes.data(), callback.scopes.size());
}

void addMissing() {
  const RecordFunctionApi* api = callbackState.api;
  if (!api || listMayBeDestroyed) return;
  const std::lock_guard lock(listMutex);
  if (!wantsCalls()) return;
  const BridgeOperators* bridge = callbackState.bridge;
  const bool wantsInputs = bridge && callbackState.wants(Want::Inputs);
  if (handles[0] == 0) {
    oursAskForInputs = wantsInputs;
    for (size_t index = 0; index < ours.size(); ++index) {
      handles[index] =
          wantsInputs ? addWithInputs(*bridge, ours[index]) : api->addGlobalCallback(ours[index]);
    }
  } else if (wantsInputs && !oursAskForInputs && inputsHandle == 0) {
    // To replace ours would lose the calls of other threads meanwhile. A further callback is
    // slower.
    Callback empty;
    empty.scopes.fill(true);
    inputsHandle = addWithInputs(*bridge, empty);
  }
}

}  // namespace

CallbackDemand::CallbackDemand(Want want) : want_(want), forks_(forks) {
  ++callbackState.demands[static_cast<size_t>(want_)];
  addMissing();
}

CallbackDemand::~CallbackDemand() {
  if (forks_ == forks && --callbackState.demands[static_cast<size_t>(want_)] == 0) {
    callbackState.mayHaveNeedless = true;
  }
}

void connectCallbacks(const RecordFunctionApi& api, const std::array<Callback, 2>& callbacks) {
  {
    const std::lock_guard lock(listMutex);
    if (callbackState.api) return;
    ours = callbacks;
    callbackState.api = &api;
  }
  // The check of the layout has made PyTorch's list, so this runs before its destructor.
  std::atexit([] { listMayBeDestroyed = true; });
  addMissing();
}

void connectBridge(const BridgeOperators& bridge) {
  callbackState.bridge = &bridge;
  addMissing();
}

void removeNeedlessCallbacks() {
  const std::lock_guard lock(listMutex);
  callbackState.mayHaveNeedless = false;
  if (listMayBeDestroyed) return;
  const auto remove = [](CallbackHandle& handle) {
    if (handle != 0) callbackState.api.load()->removeCallback(std::exchange(handle, 0));
  };
  if (!callbackState.wants(Want::Inputs)) remove(inputsHandle);
  if (wantsCalls()) return;
  for (CallbackHandle& handle : handles) remove(handle);
}

void resetCallbacksInChild() {
  listMutex.resetInChild();
  ++forks;
  for (std::atomic<int>& count : callbackState.demands) count = 0;
  // One of the parent's threads may have held the list's lock. So the callbacks stay and do
  // nothing, unless the child has a window of its own.
  callbackState.mayHaveNeedless = false;
}

}  // namespace autoprof::torch
