// What a subcommand tells main.cpp, the only file that compiles the flag parser's large header.
#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

namespace autoprof {

/// A flag, or a positional argument if its name has no dash. A switch that is bound to a list
/// collects its values, as in `--shapes`, `--shapes=off` and `--no-shapes`.
struct Argument {
  std::string names;      ///< as in `-o,--output`
  std::string valueName;  ///< as in `FILE`; empty for a switch
  std::string help;
  std::variant<bool*, std::string*, std::vector<std::string>*> value;
};

struct Command {
  std::string name;
  std::string summary;
  std::vector<std::string> examples;
  /// They point into state that `run` keeps alive.
  std::vector<Argument> arguments;
  /// Returns the exit status. An exception is printed, and gives status 2.
  std::function<int()> run;
  /// If set, gets the first word that is no flag, and every word after it.
  std::vector<std::string>* program = nullptr;
};

}  // namespace autoprof
