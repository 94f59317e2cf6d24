// What a compiler needs in order to use autoprof.
#pragma once

#include <optional>
#include <string>

#include "launch/subprocess.h"

namespace autoprof {

/// Nothing if the program cannot be run or is not Clang.
std::optional<int> clangMajor(const std::string& compiler);

/// The Clangs on PATH that have a plugin: `clang++` first, and then the newest.
Words usableClangs();
/// The variable CXX if it is set, and else the best of those. Throws BadValue if it has no plugin.
std::string compilerForPlugin();

Words clangFlags();
/// Chooses a host compiler that has a plugin and that nvcc accepts. Throws BadValue if none does.
Words nvccFlags();
/// For the API, with Clang, GCC or nvcc.
Words includeFlags();
Words linkFlags(bool forNvcc);

}  // namespace autoprof
