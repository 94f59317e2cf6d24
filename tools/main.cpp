#include <CLI/CLI.hpp>
#include <exception>
#include <vector>

#include "commands/commands.h"
#include "support/log.h"

namespace autoprof {
namespace {

constexpr int kBadInput = 2;

void addCommand(CLI::App& app, const Command& command) {
  CLI::App& parser = *app.add_subcommand(command.name, command.summary);
  for (const Argument& argument : command.arguments) {
    if (bool* const* isOn = std::get_if<bool*>(&argument.value)) {
      parser.add_flag(argument.names, **isOn, argument.help);
    } else if (std::string* const* text = std::get_if<std::string*>(&argument.value)) {
      parser.add_option(argument.names, **text, argument.help)->type_name(argument.valueName);
    } else {
      auto& texts = *std::get<std::vector<std::string>*>(argument.value);
      parser.add_option(argument.names, texts, argument.help)->type_name(argument.valueName);
    }
  }
  std::string examples = "Examples:";
  for (const std::string& example : command.examples) examples += "\n  " + example;
  parser.footer(examples);
}

int runCommandLine(int count, char** words) {
  CLI::App app("Step-scheduled profiling for C++ and CUDA loops", "autoprof");
  app.set_version_flag("--version", "autoprof " AUTOPROF_VERSION);
  app.require_subcommand(1);
  const std::vector<Command> commands = allCommands();
  for (const Command& command : commands) addCommand(app, command);
  try {
    app.parse(count, words);
  } catch (const CLI::ParseError& fault) {
    return app.exit(fault) == 0 ? 0 : kBadInput;
  }
  for (const Command& command : commands) {
    if (app.got_subcommand(command.name)) return command.run();
  }
  return kBadInput;
}

}  // namespace
}  // namespace autoprof

int main(int count, char** words) {
  try {
    return autoprof::runCommandLine(count, words);
  } catch (const std::exception& fault) {
    autoprof::say(fault.what());
    return autoprof::kBadInput;
  }
}
