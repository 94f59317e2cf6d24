// Finds the libraries whose calls of malloc and free do not pass through libautoprof_heap.so, such
// as those loaded with RTLD_DEEPBIND or dlmopen.
#pragma once

#include <string>
#include <vector>

namespace autoprof::memory {

constexpr const char* kHeapLibrary = "libautoprof_heap.so";

/// Looks at the libraries that are loaded now, and remembers those that it finds.
void lookForBypasses();

/// A warning for each that has been found so far.
std::vector<std::string> describeBypasses();

void resetBypassesInChild();

}  // namespace autoprof::memory
