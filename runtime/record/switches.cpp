#include "record/switches.h"

#include <algorithm>
#include <mutex>
#include <vector>

namespace autoprof {
namespace {

std::mutex modulesMutex;

std::vector<autoprof_module*>& modules() {
  // Never destroyed: modules detach during exit.
  static auto& attached = *new std::vector<autoprof_module*>;
  return attached;
}

void setFlag(uint8_t& flag, bool on) {
  __atomic_store_n(&flag, on ? 1 : 0, __ATOMIC_RELEASE);
}

void mirrorSwitches(autoprof_module& module) {
  setFlag(module.shapes_on, isOn(Switch::Shapes));
  setFlag(module.ranges_on, isOn(Switch::Ranges));
}

void changeDemand(Switch which, int change) {
  const std::lock_guard lock(modulesMutex);
  demandCounts[static_cast<size_t>(which)] += change;
  for (autoprof_module* module : modules()) mirrorSwitches(*module);
}

}  // namespace

std::array<std::atomic<int>, 3> demandCounts;

Demand::Demand(Switch which) : which_(which) {
  changeDemand(which_, 1);
}

Demand::~Demand() {
  changeDemand(which_, -1);
}

void addModule(autoprof_module& module) {
  const std::lock_guard lock(modulesMutex);
  modules().push_back(&module);
  mirrorSwitches(module);
  setFlag(module.steps_on, true);
}

void removeModule(autoprof_module& module) {
  const std::lock_guard lock(modulesMutex);
  modules().erase(std::remove(modules().begin(), modules().end(), &module), modules().end());
  setFlag(module.ranges_on, false);
  setFlag(module.shapes_on, false);
  setFlag(module.steps_on, false);
}

void lockSwitchesForFork() {
  modulesMutex.lock();
}

void unlockSwitchesAfterFork() {
  modulesMutex.unlock();
}

}  // namespace autoprof
