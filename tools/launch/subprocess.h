// Diagnosis and starting other programs.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace autoprof {

using Words = std::vector<std::string>;

/// The executable file that a shell would start for this name.
std::optional<std::filesystem::path> findProgram(const std::string& name);

/// As `findProgram`, but looks in the CUDA toolkit too.
std::optional<std::filesystem::path> findCudaProgram(const std::string& name);

/// Replaces this process. If it cannot, says why and returns the status that a shell would give.
int execute(const Words& command);

struct Outcome {
  bool succeeded = false;
  std::string ending;  ///< as in "was ended by signal 11"
  std::string out;
  std::string errors;
};

/// Runs `body`, which returns an exit status, in a child. A child that hangs is ended in a minute.
Outcome runInChild(const std::function<int()>& body);
Outcome runProgram(const Words& command);

/// One line that a shell splits into these words.
std::string shellLine(const Words& words);

}  // namespace autoprof
