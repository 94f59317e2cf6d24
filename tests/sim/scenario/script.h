// The scripts that the scenario program runs. README.md has the commands.
#pragma once

#include <cstdint>
#include <istream>
#include <map>
#include <string>
#include <vector>

namespace cudasim {

// One line, and the lines indented below it.
struct Command {
  int64_t number(const std::string& key, int64_t otherwise) const;
  std::string text(const std::string& key, const std::string& otherwise = {}) const;
  [[noreturn]] void fail(const std::string& what) const;

  int line = 0;
  std::string verb;
  std::string argument;  // with %XX escapes decoded
  std::map<std::string, std::string> options;
  std::vector<Command> body;
};

// A line is `verb [argument words] [key=value ...]`.
std::vector<Command> parseScript(std::istream& input);

}  // namespace cudasim
