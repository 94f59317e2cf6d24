#include "windows/saved_files.h"

#include <utility>

#include "support/mutex.h"
#include "system/abandon.h"

namespace autoprof {
namespace {

Mutex mutex;
// A pointer, as windows are still saved after static objects have been destroyed.
std::vector<SavedFiles>* waiting = nullptr;

}  // namespace

void noteSaved(SavedFiles files) {
  if (files.paths.empty() || files.profile == 0) return;
  const std::lock_guard lock(mutex);
  if (!waiting) waiting = new std::vector<SavedFiles>;
  waiting->push_back(std::move(files));
}

std::vector<SavedFiles> takeSavedFiles() {
  const std::lock_guard lock(mutex);
  return waiting ? std::exchange(*waiting, {}) : std::vector<SavedFiles>();
}

void resetSavedFilesInChild() {
  mutex.resetInChild();
  if (waiting) abandon(std::exchange(waiting, nullptr));
}

}  // namespace autoprof
