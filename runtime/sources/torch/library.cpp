#include "sources/torch/library.h"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <vector>

#include "sources/torch/bridge_cache.h"
#include "sources/torch/record_function.h"
#include "support/format.h"
#include "support/log.h"
#include "support/modules.h"
#include "support/text.h"
#include "system/abandon.h"

namespace autoprof::torch {
namespace {

constexpr int kLoadFlags = RTLD_LOCAL | RTLD_NODELETE;

struct Listener {
  void (*function)();
  const Listener* next;
};

enum class BridgeState { Untried, Loading, Done };

std::atomic<const Library*> library{nullptr};
std::atomic<bool> hasLooked{false};
std::atomic<const Listener*> listeners{nullptr};
std::atomic<BridgeState> bridgeState{BridgeState::Untried};
std::atomic<void*> bridge{nullptr};
std::atomic<const std::string*> reportedShortfall{nullptr};

bool isLibtorch(const Module& module) {
  return startsWith(module.fileName(), "libtorch_cpu.so");
}

/// The kernel's list comes first, so a program without PyTorch never meets the loader here.
void lookForLibrary() {
  for (const Module& module : mappedModules()) {
    if (!isLibtorch(module)) continue;
    void* handle = dlopen(module.path.c_str(), RTLD_LAZY | RTLD_NOLOAD | kLoadFlags);
    if (!handle) {
      dlerror();
      continue;
    }
    const auto* found = new Library{module.path, handle};
    const Library* none = nullptr;
    if (!library.compare_exchange_strong(none, found)) delete found;
    return;
  }
}

/// PyPI's builds had the old std::string up to 2.6.
bool hasOldStringAbi(const Library& torch) {
  if (dlsym(torch.handle, "_ZN3c106detail14torchCheckFailEPKcS2_jRKSs")) return true;
  dlerror();
  return false;
}

void* openBridge(const Library& torch) {
  const std::string path = cachedBridge(torch.path, hasOldStringAbi(torch));
  if (void* handle = dlopen(path.c_str(), RTLD_NOW | kLoadFlags)) return handle;
  throw Unavailable(format("{}; delete that file to have it compiled again", printable(dlerror())));
}

}  // namespace

const Library* findLibrary(bool looksAgain) {
  if (library || (hasLooked && !looksAgain)) return library;
  lookForLibrary();
  if (hasLooked.exchange(true) && library) {
    for (const Listener* listener = listeners; listener; listener = listener->next) {
      listener->function();
    }
  }
  return library;
}

bool hasLibrary() {
  return library != nullptr;
}

bool isLibraryMapped() {
  const std::vector<Module> modules = mappedModules();
  return std::any_of(modules.begin(), modules.end(), isLibtorch);
}

void* loadBridge() {
  const Library* torch = findLibrary();
  BridgeState untried = BridgeState::Untried;
  if (!torch || !bridgeState.compare_exchange_strong(untried, BridgeState::Loading)) return bridge;
  try {
    bridge = openBridge(*torch);
  } catch (const std::runtime_error& error) {
    reportShortfall(
        format("PyTorch's operators get names only, as the bridge to {} is not available: {}",
               quote(torch->path), error.what()));
  }
  bridgeState = BridgeState::Done;
  return bridge;
}

void reportShortfall(const std::string& message) {
  sayOnce(message);
  if (!reportedShortfall) abandon(reportedShortfall.exchange(new std::string(message)));
}

const std::string* shortfall() {
  return reportedShortfall;
}

void attach() {
  if (hasLooked) findLibrary(/*looksAgain=*/true);
}

void addAttachListener(void (*listener)()) {
  auto* added = new Listener{listener, listeners};
  while (!listeners.compare_exchange_weak(added->next, added)) continue;
}

void resetLibraryInChild() {
  if (bridgeState == BridgeState::Loading) bridgeState = BridgeState::Untried;
}

}  // namespace autoprof::torch
