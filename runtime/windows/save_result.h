#pragma once

#include <memory>
#include <string>
#include <vector>

#include "system/futex.h"

namespace autoprof {

using SavedPaths = std::vector<std::string>;

/// What became of a window. It stands in for std::future, whose broken promise needs memory, and
/// ends the process if there is none.
class SaveResult {
 public:
  /// The result is complete once this is destroyed, whatever has happened.
  using Promise = std::shared_ptr<SaveResult>;
  static Promise promiseFor(const std::shared_ptr<SaveResult>& result) {
    return {result.get(), [result](SaveResult* /*same*/) {
              result->isComplete_ = 1;
              wakeAll(result->isComplete_);
            }};
  }

  bool isComplete() const { return isComplete_ != 0; }
  void wait(const timespec* longest = nullptr) const {
    while (!isComplete() && waitOn(isComplete_, 0, longest)) {
    }
  }

  /// The trace first. Empty if nothing was saved.
  SavedPaths paths;
  /// Why a client's files could not be written.
  std::string error;

 private:
  Futex isComplete_{0};
};

/// Null if there is nothing to wait for.
using PendingSave = std::shared_ptr<const SaveResult>;

}  // namespace autoprof
