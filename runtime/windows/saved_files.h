// The files that were saved, for a language whose code autoprof's own threads must not call.
#pragma once

#include <cstdint>
#include <vector>

#include "windows/save_result.h"

namespace autoprof {

struct SavedFiles {
  SavedPaths paths;
  uint64_t profile = 0;  ///< the ProfileScope that they belong to, or 0
};

/// Keeps those of a profile until they are taken.
void noteSaved(SavedFiles files);
std::vector<SavedFiles> takeSavedFiles();

void resetSavedFilesInChild();

}  // namespace autoprof
