#include "frontend/preprocessing.h"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendPluginRegistry.h>
#include <clang/Frontend/Utils.h>
#include <clang/Lex/Pragma.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/xxhash.h>

#include "compat.h"

namespace autoprof {
namespace {

/// `#pragma autoprof` defines __AUTOPROF__. That is how attributes.h learns of the plugin under
/// `-E` too, where Clang runs no plugin's action and __has_attribute may not know its attributes.
class PresencePragma : public clang::PragmaHandler {
 public:
  PresencePragma() : PragmaHandler("autoprof") {}

  void HandlePragma(clang::Preprocessor& preprocessor, clang::PragmaIntroducer /*introducer*/,
                    clang::Token& first) override {
    preprocessor.appendDefMacroDirective(preprocessor.getIdentifierInfo("__AUTOPROF__"),
                                         preprocessor.AllocateMacroInfo(first.getLocation()));
  }
};

/// Plugins are asked what they want to do before they get to see the compiler's options.
bool isPreprocessingWithList() {
  const auto commandLine = llvm::MemoryBuffer::getFileAsStream("/proc/self/cmdline");
  if (!commandLine) return false;
  bool printsSource = false;
  bool hasList = false;
  llvm::StringRef previous;
  for (const llvm::StringRef word : llvm::split((*commandLine)->getBuffer(), '\0')) {
    if (word == "-M" || word == "-MM" || word == "-frewrite-includes") return false;
    printsSource |= word == "-E" && !compat::startsWith(previous, "-X");
    hasList |= word.contains("-fplugin-arg-autoprof-list") ||
               (previous == "-plugin-arg-autoprof" && compat::startsWith(word, "list"));
    previous = word;
  }
  return printsSource && hasList;
}

/// Stands in for `-E`, and prints the same with line markers for the list files. ccache and nvcc
/// learn from that output, and from nothing else, what a compilation depends on.
class PreprocessAction : public clang::PluginASTAction {
 public:
  ActionType getActionType() override {
    return isPreprocessingWithList() ? ReplaceAction : CmdlineAfterMainAction;
  }

  bool ParseArgs(const clang::CompilerInstance& /*compiler*/,
                 const std::vector<std::string>& /*arguments*/) override {
    return true;
  }

  bool usesPreprocessorOnly() const override { return true; }

  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& /*compiler*/,
                                                        llvm::StringRef /*file*/) override {
    return nullptr;
  }

 protected:
  void ExecuteAction() override {
    clang::CompilerInstance& compiler = getCompilerInstance();
    clang::Preprocessor& preprocessor = compiler.getPreprocessor();
    // Errors in the rules are left for the compilation to report.
    const Rules rules = parseRules(compiler.getFrontendOpts().PluginArgs["autoprof"]);
    addListDependencies(preprocessor, rules);

    std::string predefines = preprocessor.getPredefines();
    for (const ListFile& list : rules.listFiles) {
      const std::string hash = llvm::utohexstr(llvm::xxHash64(list.contents));
      for (const std::string& name : {list.path, "<autoprof list " + hash + ">"})
        predefines += "# 1 \"" + clang::Lexer::Stringify(name) + "\" 1\n# 1 \"<built-in>\" 2\n";
    }
    preprocessor.setPredefines(predefines);

    if (const auto output = compiler.createDefaultOutputFile(/*Binary=*/false, getCurrentFile()))
      clang::DoPrintPreprocessedInput(preprocessor, output.get(),
                                      compiler.getPreprocessorOutputOpts());
  }
};

const clang::PragmaHandlerRegistry::Add<PresencePragma> pragmaRegistration("autoprof", "");
const clang::FrontendPluginRegistry::Add<PreprocessAction> preprocessRegistration(
    "autoprof_preprocess", "");

}  // namespace

void addListDependencies(clang::Preprocessor& preprocessor, const Rules& rules) {
  clang::PPCallbacks* callbacks = preprocessor.getPPCallbacks();
  if (!callbacks) return;
  // As if __has_include had found them, which is the one report that needs no real inclusion.
  for (const ListFile& list : rules.listFiles) {
    callbacks->HasInclude({}, list.path, /*IsAngled=*/false,
                          preprocessor.getFileManager().getOptionalFileRef(list.path),
                          clang::SrcMgr::C_User);
  }
}

}  // namespace autoprof
