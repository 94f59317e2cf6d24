#include "script.h"

#include <sstream>
#include <string_view>

#include "core/contract.h"

namespace cudasim {
namespace {

std::string unescape(const std::string& text) {
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      result += text[i];
      continue;
    }
    result += static_cast<char>(std::stoi(text.substr(i + 1, 2), nullptr, 16));
    i += 2;
  }
  return result;
}

Command parseLine(const std::string& line, int number) {
  Command command;
  command.line = number;
  std::istringstream words(line);
  words >> command.verb;
  for (std::string word; words >> word;) {
    if (const size_t equals = word.find('='); equals != std::string::npos)
      command.options[word.substr(0, equals)] = word.substr(equals + 1);
    else
      command.argument += (command.argument.empty() ? "" : " ") + unescape(word);
  }
  return command;
}

}  // namespace

int64_t Command::number(const std::string& key, int64_t otherwise) const {
  const auto found = options.find(key);
  return found == options.end() ? otherwise : std::stoll(found->second);
}

std::string Command::text(const std::string& key, const std::string& otherwise) const {
  const auto found = options.find(key);
  return found == options.end() ? otherwise : found->second;
}

void Command::fail(const std::string& what) const {
  misuse("line " + std::to_string(line) + ", " + verb + ": " + what);
}

std::vector<Command> parseScript(std::istream& input) {
  std::vector<Command> script;
  std::string line;
  for (int number = 1; std::getline(input, line); ++number) {
    const size_t indent = line.find_first_not_of(' ');
    if (indent == std::string::npos || line[indent] == '#') continue;
    const Command command = parseLine(line, number);
    std::vector<Command>* block = &script;
    for (size_t depth = 0; depth < indent; depth += 2) {
      if (block->empty()) command.fail("it is indented too far");
      block = &block->back().body;
    }
    block->push_back(command);
  }
  return script;
}

}  // namespace cudasim
