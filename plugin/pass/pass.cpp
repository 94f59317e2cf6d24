#include "pass/pass.h"

#include <dlfcn.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/PassManager.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/Path.h>

#include "compat.h"
#include "pass/attach.h"
#include "pass/describing.h"
#include "pass/functions.h"
#include "pass/hooks.h"
#include "pass/marks.h"
#include "pass/scopes.h"

namespace autoprof {
namespace {

constexpr char kPassName[] = "autoprof";

// A global, because older versions of Clang can only be handed a plain function.
PassSettings passSettings;

std::string pluginPath() {
  Dl_info self{};
  dladdr(&passSettings, &self);
  return self.dli_fname;
}

std::string runtimeBesidePlugin() {
  return (llvm::sys::path::parent_path(pluginPath()) + "/" AUTOPROF_RUNTIME_SONAME).str();
}

llvm::StringRef nounFor(autoprof_site_type type) {
  switch (type) {
    case AUTOPROF_SITE_RANGE:
      return "range";
    case AUTOPROF_SITE_STEP:
      return "step";
    case AUTOPROF_SITE_CAPTURE:
      return "capture";
    case AUTOPROF_SITE_STEP_BEGIN:
      return "beginning of step";
    case AUTOPROF_SITE_STEP_END:
      return "end of step";
  }
  llvm_unreachable("unknown type of site");
}

void remarkOn(const MarkedSite& site, const MarkedFunction& marked) {
  llvm::LLVMContext& context = marked.function->getContext();
  if (!context.getLLVMRemarkStreamer() &&
      !context.getDiagHandlerPtr()->isPassedOptRemarkEnabled(kPassName))
    return;
  llvm::StringRef name;
  llvm::StringRef rules;
  llvm::getConstantStringInfo(site.name, name);
  llvm::getConstantStringInfo(site.rules, rules);
  llvm::SmallVector<llvm::StringRef> reasons;
  if (site.isByAttribute) reasons.push_back("attribute");
  rules.split(reasons, '\n', /*MaxSplit=*/-1, /*KeepEmpty=*/false);

  llvm::OptimizationRemark remark(kPassName, "Instrumented", site.marker);
  remark << nounFor(site.type) << " '" << name << "' selected by " << llvm::join(reasons, ", ");
  if (site.scopeEnds.empty() && !marked.arguments.empty()) {
    llvm::SmallVector<llvm::StringRef> described;
    for (const MarkedArgument& argument : marked.arguments)
      llvm::getConstantStringInfo(argument.name, described.emplace_back());
    remark << "; describes " << llvm::join(described, ", ");
  }
  context.diagnose(remark);
}

class InstrumentPass : public llvm::PassInfoMixin<InstrumentPass> {
 public:
  static llvm::PreservedAnalyses run(llvm::Module& module,
                                     llvm::ModuleAnalysisManager& /*analyses*/) {
    std::vector<MarkedFunction> functions = readMarkers(module);
    const std::vector<llvm::CallBase*> setjmps = findSetjmpCalls(module);
    // A file in which no rule selected anything still attaches, so that the summary can say so.
    if (functions.empty() && setjmps.empty() && passSettings.rules.empty()) {
      return eraseMarkers(module) ? llvm::PreservedAnalyses::none()
                                  : llvm::PreservedAnalyses::all();
    }

    Hooks hooks(module);
    for (llvm::CallBase* call : setjmps) unwindAfterLongjmp(*call, hooks);
    for (MarkedFunction& marked : functions) {
      for (const MarkedSite& site : marked.sites) remarkOn(site, marked);
      for (const MarkedSite& site : marked.scopes) remarkOn(site, marked);
      instrumentScopes(marked, hooks);
      prepareEntry(marked);
    }
    eraseMarkers(module);
    const Describing describing(module, functions, hooks);
    for (const MarkedFunction& marked : functions)
      instrumentFunction(marked, hooks, describing, passSettings.isCxx);
    addAttachment(module, runtimeBesidePlugin(), passSettings.rules);
    return llvm::PreservedAnalyses::none();
  }

  static bool isRequired() { return true; }
  static llvm::StringRef name() { return kPassName; }
};

void registerPass(llvm::PassBuilder& builder) {
  builder.registerPipelineStartEPCallback(
      [](llvm::ModulePassManager& passes, auto /*level*/) { passes.addPass(InstrumentPass()); });
}

}  // namespace

void schedulePass(clang::CodeGenOptions& options, PassSettings settings) {
  passSettings = std::move(settings);
  // -save-temps leaves the passes to a later job, which starts from bitcode and runs no plugin.
  if (!options.SaveTempsFilePrefix.empty()) options.DisableLLVMPasses = false;
  compat::addPasses(options, registerPass, pluginPath());
}

}  // namespace autoprof
