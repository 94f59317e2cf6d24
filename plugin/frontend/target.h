#pragma once

#include <clang/AST/ASTContext.h>
#include <clang/Basic/TargetInfo.h>

namespace autoprof {

/// Offloading compilers parse each file again for the device, where attributes are only checked.
inline bool isDeviceCompilation(const clang::ASTContext& context) {
  const llvm::Triple& target = context.getTargetInfo().getTriple();
  return context.getLangOpts().CUDAIsDevice || target.isNVPTX() || target.isAMDGPU() ||
         target.isSPIR() || target.isSPIRV();
}

/// The layouts in abi.h and the code in guest/guest.c are those of 64-bit Linux.
inline bool isInstrumentable(const clang::ASTContext& context) {
  return !isDeviceCompilation(context) && context.getTargetInfo().getTriple().isOSLinux() &&
         context.getTypeSize(context.VoidPtrTy) == 64;
}

}  // namespace autoprof
