// What the runtime asks of the bridge about operators.
#pragma once

#include <cstddef>
#include <cstdint>

namespace autoprof::torch {

struct BridgeOperators {
  /// Writes a TorchCall and, if asked, as many of the inputs as fit. Returns the number of words,
  /// which is 0 if there is nothing to tell.
  size_t (*describe)(const void* recordFunction, bool wantsInputs, uint64_t* words, size_t capacity,
                     bool& wasCut) noexcept;
  /// Adds a global callback that asks for inputs, and returns its handle. It has a flag for each
  /// scope, and either function may be null.
  uint64_t (*addCallbackWithInputs)(void (*start)(), void (*end)(), const bool* scopes,
                                    size_t scopeCount);
};

/// Returns the site of a name.
using InternName = uint32_t(const char* name, size_t size);

/// Returns null if the headers that it was compiled with are not those of the loaded library.
using ConnectOperators = const BridgeOperators*(InternName* intern);
constexpr const char* kConnectOperators = "autoprof_bridge_operators";

}  // namespace autoprof::torch
