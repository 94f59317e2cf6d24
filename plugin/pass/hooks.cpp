#include "pass/hooks.h"

#include <llvm/Analysis/ValueTracking.h>

#include <cstddef>

#include "markers.h"

namespace autoprof {

llvm::Constant* createSite(llvm::Module& module, uint32_t type, llvm::Constant* name,
                           llvm::Constant* file, llvm::Constant* rules, uint32_t line) {
  static_assert(offsetof(autoprof_site, name) == 8 && offsetof(autoprof_site, line) == 32);
  const auto integer = [&](uint32_t value) {
    return llvm::ConstantInt::get(llvm::Type::getInt32Ty(module.getContext()), value);
  };
  llvm::Constant* value =
      llvm::ConstantStruct::getAnon({integer(0), integer(type), name, file, rules, integer(line)});
  // Not in the function's comdat: the function may be inlined into one that the linker keeps.
  auto* site = new llvm::GlobalVariable(module, value->getType(), /*isConstant=*/false,
                                        llvm::GlobalValue::PrivateLinkage, value, "autoprof.site");
  site->setAlignment(llvm::Align(alignof(autoprof_site)));
  return site;
}

std::string describeSite(const llvm::Value& site) {
  const llvm::Constant* fields =
      llvm::cast<llvm::GlobalVariable>(site.stripPointerCasts())->getInitializer();
  llvm::StringRef name;
  llvm::StringRef file;
  llvm::getConstantStringInfo(fields->getAggregateElement(2U), name);
  llvm::getConstantStringInfo(fields->getAggregateElement(3U), file);
  const uint64_t line = fields->getAggregateElement(5U)->getUniqueInteger().getZExtValue();
  return ("'" + name + "' (" + file + ":" + llvm::Twine(line) + ")").str();
}

Hooks::Hooks(llvm::Module& module) : state_(module.getNamedGlobal(guest::kModule)) {
  if (state_) return;
  auto* type =
      llvm::ArrayType::get(llvm::Type::getInt8Ty(module.getContext()), sizeof(autoprof_module));
  state_ = new llvm::GlobalVariable(module, type, /*isConstant=*/false,
                                    llvm::GlobalValue::ExternalLinkage, nullptr, guest::kModule);
  state_->setVisibility(llvm::GlobalValue::HiddenVisibility);
  state_->setAlignment(llvm::Align(alignof(autoprof_module)));
}

llvm::Value* Hooks::testFlag(Builder& builder, size_t offset) const {
  auto* flag = llvm::cast<llvm::LoadInst>(builder.loadField(builder.getInt8Ty(), state_, offset));
  // A plain load would be hoisted out of a worker's loop, which would then miss every window.
  // An atomic one would keep the optimiser from moving the program's own loads and stores past it.
  if (flag->getFunction()->hasFnAttribute(llvm::Attribute::SanitizeThread)) {
    flag->setAtomic(llvm::AtomicOrdering::Monotonic);
  } else {
    flag->setVolatile(true);
  }
  return builder.CreateIsNotNull(flag);
}

llvm::Value* Hooks::isOn(Builder& builder, bool isRange) const {
  return testFlag(builder, isRange ? offsetof(autoprof_module, ranges_on)
                                   : offsetof(autoprof_module, steps_on));
}

llvm::Value* Hooks::areShapesOn(Builder& builder) const {
  return testFlag(builder, offsetof(autoprof_module, shapes_on));
}

llvm::Value* Hooks::open(Builder& builder, bool isRange, llvm::Value* site) const {
  if (!isRange) return enter(builder, site, builder.nullPointer());
  return builder.callField(builder.getInt32Ty(), state_, offsetof(autoprof_module, range_begin),
                           builder.asPointer(site));
}

void Hooks::close(Builder& builder, bool isRange, llvm::Value* token) const {
  builder.callField(
      builder.getVoidTy(), state_,
      isRange ? offsetof(autoprof_module, range_end) : offsetof(autoprof_module, leave), token);
}

llvm::Value* Hooks::describe(Builder& builder, llvm::Value* site) const {
  return builder.callField(builder.pointerType(), state_, offsetof(autoprof_module, describe),
                           builder.asPointer(site));
}

llvm::Value* Hooks::enter(Builder& builder, llvm::Value* site, llvm::Value* describer) const {
  return builder.callField(builder.getInt32Ty(), state_, offsetof(autoprof_module, enter),
                           {builder.asPointer(site), describer});
}

llvm::Value* Hooks::checkpoint(Builder& builder) const {
  return builder.callField(builder.getInt32Ty(), state_, offsetof(autoprof_module, checkpoint), {});
}

void Hooks::unwind(Builder& builder, llvm::Value* checkpoint) const {
  builder.callField(builder.getVoidTy(), state_, offsetof(autoprof_module, unwind), checkpoint);
}

llvm::Value* Hooks::request(Builder& builder, autoprof_frame_request request,
                            uint64_t bytes) const {
  llvm::Constant* none = builder.nullPointer();
  llvm::Constant* site = createSite(*state_->getParent(), request, none, none, none,
                                    std::min<uint64_t>(bytes, UINT32_MAX));
  return builder.CreateIsNotNull(enter(builder, site, none));
}

}  // namespace autoprof
