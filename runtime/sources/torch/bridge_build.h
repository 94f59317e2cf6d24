// How the bridge is compiled against one libtorch.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace autoprof::torch {

/// Its functions throw Unavailable.
class BridgeBuild {
 public:
  /// Reads the source that is installed beside the runtime.
  BridgeBuild(std::string libtorch, bool hasOldStringAbi);

  /// All that a finished bridge depends on: that very libtorch, the source and the string ABI.
  const std::string& inputs() const { return inputs_; }

  /// Finds a compiler and PyTorch's headers. Returns all that a failure may depend on, as far as
  /// that can be told without compiling.
  std::string findTools();

  struct Failure {
    std::string reason;
    bool mayRecur;  ///< false if it was interrupted, or ran out of something
  };
  /// After `findTools`. The compiler's output goes to the log.
  std::optional<Failure> run(const std::string& output, const std::string& log) const;

 private:
  std::string libtorch_;
  std::string flags_;
  std::vector<std::string> sources_;
  std::string inputs_;
  std::string compiler_;  ///< as words for the shell
  std::string headers_;
};

}  // namespace autoprof::torch
