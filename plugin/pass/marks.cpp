#include "pass/marks.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>

#include <cstddef>

#include "markers.h"

namespace autoprof {
namespace {

constexpr const char* kAllMarkers[] = {marker::kSite, marker::kScopeEnd, marker::kParameter,
                                       marker::kThis};

uint64_t integerArgument(const llvm::CallBase& call, unsigned index) {
  return llvm::cast<llvm::ConstantInt>(call.getArgOperand(index))->getZExtValue();
}

/// Null if the front end did not define it. Another file may use the same name for another type.
llvm::Function* takeLocalFunction(const llvm::CallBase& call, unsigned index) {
  auto* function = llvm::dyn_cast<llvm::Function>(call.getArgOperand(index)->stripPointerCasts());
  if (!function || function->isDeclaration()) return nullptr;
  function->setLinkage(llvm::GlobalValue::InternalLinkage);
  function->setComdat(nullptr);
  return function;
}

llvm::Constant* createSiteRecord(llvm::CallBase& call) {
  static_assert(offsetof(autoprof_site, name) == 8 && offsetof(autoprof_site, line) == 32);
  const auto argument = [&](unsigned index) {
    return llvm::cast<llvm::Constant>(call.getArgOperand(index));
  };
  llvm::StringRef rules;
  llvm::getConstantStringInfo(argument(4), rules);
  llvm::Constant* value = llvm::ConstantStruct::getAnon(
      {llvm::Constant::getNullValue(argument(0)->getType()), argument(0), argument(1), argument(2),
       rules.empty() ? llvm::Constant::getNullValue(argument(4)->getType()) : argument(4),
       argument(3)});
  // Not in the function's comdat: the function may be inlined into one that the linker keeps.
  auto* record =
      new llvm::GlobalVariable(*call.getModule(), value->getType(), /*isConstant=*/false,
                               llvm::GlobalValue::PrivateLinkage, value, "autoprof.site");
  record->setAlignment(llvm::Align(alignof(autoprof_site)));
  return record;
}

void readSite(llvm::CallBase& call, MarkedFunction& marked) {
  const MarkedSite site{static_cast<autoprof_site_type>(integerArgument(call, 0)),
                        call.getArgOperand(1),
                        call.getArgOperand(4),
                        integerArgument(call, 5) != 0,
                        createSiteRecord(call),
                        &call,
                        {}};
  if (llvm::isa<llvm::ConstantPointerNull>(call.getArgOperand(6))) {
    marked.sites.push_back(site);
  } else {
    marked.scopes.push_back(site);
  }
}

void readScopeEnd(llvm::CallBase& call, MarkedFunction& marked) {
  const llvm::Value* variable = call.getArgOperand(0)->stripPointerCasts();
  for (MarkedSite& scope : marked.scopes) {
    if (scope.marker->getArgOperand(6)->stripPointerCasts() == variable)
      scope.scopeEnds.push_back(&call);
  }
}

void readArgument(llvm::CallBase& call, bool isThis, MarkedFunction& marked) {
  const MarkedArgument argument{call.getArgOperand(0),      call.getArgOperand(1),
                                call.getArgOperand(2),      takeLocalFunction(call, 3),
                                takeLocalFunction(call, 4), isThis};
  if (argument.accessors || argument.describer) marked.arguments.push_back(argument);
}

MarkedFunction readFunction(llvm::Function& function) {
  MarkedFunction marked;
  marked.function = &function;
  llvm::SmallVector<llvm::CallBase*> scopeEnds;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (!call || !call->getCalledFunction()) continue;
    const llvm::StringRef callee = call->getCalledFunction()->getName();
    if (callee == marker::kSite) readSite(*call, marked);
    if (callee == marker::kScopeEnd) scopeEnds.push_back(call);
    if (callee == marker::kParameter) readArgument(*call, /*isThis=*/false, marked);
    if (callee == marker::kThis) readArgument(*call, /*isThis=*/true, marked);
  }
  for (llvm::CallBase* call : scopeEnds) readScopeEnd(*call, marked);
  return marked;
}

}  // namespace

std::vector<MarkedFunction> readMarkers(llvm::Module& module) {
  llvm::Function* siteMarker = module.getFunction(marker::kSite);
  if (!siteMarker) return {};
  llvm::SmallPtrSet<llvm::Function*, 16> callers;
  for (llvm::User* call : siteMarker->users())
    callers.insert(llvm::cast<llvm::CallBase>(call)->getFunction());

  std::vector<MarkedFunction> functions;
  for (llvm::Function& function : module) {
    if (callers.contains(&function)) functions.push_back(readFunction(function));
  }
  return functions;
}

bool eraseMarkers(llvm::Module& module) {
  bool found = false;
  for (const char* name : kAllMarkers) {
    llvm::Function* marker = module.getFunction(name);
    if (!marker) continue;
    while (!marker->use_empty())
      llvm::cast<llvm::Instruction>(marker->user_back())->eraseFromParent();
    marker->eraseFromParent();
    found = true;
  }
  return found;
}

}  // namespace autoprof
