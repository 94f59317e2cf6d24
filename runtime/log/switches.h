// What is being recorded right now, and the flags by which instrumented modules learn it.
#pragma once

#include <array>
#include <atomic>

#include "autoprof/abi.h"

namespace autoprof {

enum class Switch { Ranges, Shapes, ForeignRanges, Modules, PythonFrames };

/// Keeps a switch on while it lives. Make and destroy it inside a RuntimeScope.
class Demand {
 public:
  explicit Demand(Switch which);
  Demand(const Demand&) = delete;
  Demand& operator=(const Demand&) = delete;
  ~Demand();

 private:
  Switch which_;
  int forks_;  ///< that led to the process in which it was made
};

extern std::array<std::atomic<int>, 5> demandCounts;

/// Hears that Switch::Modules or Switch::PythonFrames may have changed. It is called under locks.
inline std::atomic<void (*)()> pythonCallsListener{nullptr};

inline bool isOn(Switch which) {
  return demandCounts[static_cast<size_t>(which)].load(std::memory_order_relaxed) > 0;
}

/// The module's hooks must be filled in already.
void addModule(autoprof_module& module);
void removeModule(autoprof_module& module);
/// Whether one of those lies between these addresses.
bool hasModuleIn(uintptr_t begin, uintptr_t end);

/// Turns every switch off. The parent's demands no longer count.
void resetSwitchesInChild();

}  // namespace autoprof
