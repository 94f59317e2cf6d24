// The libtorch of this process, and the bridge that is compiled against it.
// Unless it says otherwise, each function may call the loader: call it inside a RuntimeScope, from
// `Source::loadLibraries` or a listener.
#pragma once

#include <string>

namespace autoprof::torch {

struct Library {
  std::string path;  ///< of libtorch_cpu.so, with every link resolved
  void* handle;      ///< `dlsym` finds libc10's symbols there too
};

/// Null if none is loaded. It looks at its first call, and after that only if `looksAgain` or
/// `attach` has been called.
const Library* findLibrary(bool looksAgain = false);
/// Whether `findLibrary` has found one. It may be called anywhere.
bool hasLibrary();
/// Whether the process has one, found or not. This does not call the loader.
bool isLibraryMapped();

/// The bridge's handle, for `dlsym`. The first call may compile it. Null if there is no libtorch,
/// while another thread is at it, and if it failed, which has then been said once.
void* loadBridge();

/// Says once what is missing of the operators, and why.
void reportShortfall(const std::string& message);
/// That message, for each window's notes, or null. It may be called anywhere.
const std::string* shortfall();

/// For `autoprof_attach_torch`. It looks only if anything has asked for the library.
void attach();
/// The listener is called when a later look finds the library. It may be added anywhere.
void addAttachListener(void (*listener)());

void resetLibraryInChild();

}  // namespace autoprof::torch
