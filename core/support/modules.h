// The executable and the libraries of this process, as the kernel lists them. The loader knows them
// too, but asking it takes a lock that any of the host's threads may hold for ever.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace autoprof {

struct Module {
  std::string path;  ///< with every link resolved
  uintptr_t start = 0;
  uintptr_t end = 0;

  std::string fileName() const;
};

/// In the order of their addresses. Empty without /proc.
std::vector<Module> mappedModules();

/// Null if the address is in none.
const Module* findModule(const std::vector<Module>& modules, uintptr_t address);

/// Asks the loader where the runtime is. Only for start-up, when this thread is in the loader
/// already.
void rememberRuntimePath();
/// Absolute, or empty if it is unknown.
const char* runtimeLibraryPath();

}  // namespace autoprof
