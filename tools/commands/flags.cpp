#include <memory>

#include "commands/commands.h"
#include "launch/compile_flags.h"
#include "output.h"

namespace autoprof {
namespace {

struct FlagsArguments {
  bool forNvcc = false;
  bool forLinking = false;
  bool namesCompiler = false;
};

int printFlags(const FlagsArguments& arguments) {
  if (arguments.namesCompiler) {
    Output("").write(compilerForPlugin() + '\n');
    return 0;
  }
  const auto compileFlags = arguments.forNvcc ? nvccFlags : clangFlags;
  const Words flags = arguments.forLinking ? linkFlags(arguments.forNvcc) : compileFlags();
  Output("").write(shellLine(flags) + '\n');
  return 0;
}

}  // namespace

Command flagsCommand() {
  const auto state = std::make_shared<FlagsArguments>();
  return {"flags",
          "Print the flags that compile a program with the plugin",
          {"clang++ -O2 $(autoprof flags) train.cpp -o train",
           "nvcc -O2 $(autoprof flags --nvcc) train.cu -o train",
           "clang++ train.o $(autoprof flags --libs) -o train    # if it calls the API"},
          {{"--nvcc", "", "In nvcc's form, with a Clang as its host compiler.", &state->forNvcc},
           {"--libs", "", "The flags that link the API, instead.", &state->forLinking},
           {"--compiler", "", "A Clang that has a plugin, instead: `CXX` if that is set.",
            &state->namesCompiler}},
          [state] { return printFlags(*state); }};
}

}  // namespace autoprof
