#include "log/switches.h"

#include <mutex>

#include "support/mutex.h"

namespace autoprof {
namespace {

/// The list only grows, so it is whole whenever a fork comes.
struct ModuleSlot {
  autoprof_module* module;  ///< null once it is free again
  ModuleSlot* next;
};

Mutex modulesMutex;
std::atomic<ModuleSlot*> modules{nullptr};
int forks = 0;

ModuleSlot* slotOf(const autoprof_module* module) {
  ModuleSlot* slot = modules;
  while (slot && slot->module != module) slot = slot->next;
  return slot;
}

void setFlag(uint8_t& flag, bool on) {
  __atomic_store_n(&flag, on ? 1 : 0, __ATOMIC_RELEASE);
}

void mirrorSwitches() {
  for (const ModuleSlot* slot = modules; slot; slot = slot->next) {
    if (!slot->module) continue;
    setFlag(slot->module->shapes_on, isOn(Switch::Shapes));
    setFlag(slot->module->ranges_on, isOn(Switch::Ranges));
  }
}

void changeDemand(Switch which, int change) {
  const std::lock_guard lock(modulesMutex);
  demandCounts[static_cast<size_t>(which)] += change;
  mirrorSwitches();
  if (which != Switch::Modules && which != Switch::PythonFrames) return;
  if (const auto listener = pythonCallsListener.load()) listener();
}

}  // namespace

decltype(demandCounts) demandCounts;

Demand::Demand(Switch which) : which_(which), forks_(forks) {
  changeDemand(which_, 1);
}

Demand::~Demand() {
  if (forks_ == forks) changeDemand(which_, -1);
}

void addModule(autoprof_module& module) {
  const std::lock_guard lock(modulesMutex);
  if (ModuleSlot* free = slotOf(nullptr)) {
    free->module = &module;
  } else {
    modules = new ModuleSlot{&module, modules};
  }
  mirrorSwitches();
  setFlag(module.steps_on, true);
}

void removeModule(autoprof_module& module) {
  const std::lock_guard lock(modulesMutex);
  if (ModuleSlot* slot = slotOf(&module)) slot->module = nullptr;
  setFlag(module.ranges_on, false);
  setFlag(module.shapes_on, false);
  setFlag(module.steps_on, false);
}

bool hasModuleIn(uintptr_t begin, uintptr_t end) {
  const std::lock_guard lock(modulesMutex);
  for (const ModuleSlot* slot = modules; slot; slot = slot->next) {
    const auto address = reinterpret_cast<uintptr_t>(slot->module);
    if (address >= begin && address < end) return true;
  }
  return false;
}

void resetSwitchesInChild() {
  modulesMutex.resetInChild();
  ++forks;
  for (std::atomic<int>& count : demandCounts) count = 0;
  mirrorSwitches();
}

}  // namespace autoprof
