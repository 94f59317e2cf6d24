// What the bridge to PyTorch knows of one call. The bridge is compiled with a copy of this file, so
// it includes nothing of ours. Raw files hold these words, so they may grow but never change.
#pragma once

#include <cstdint>

namespace autoprof {

/// The inputs follow it, if they were asked for.
struct TorchCall {
  int64_t sequence = -1;  ///< in autograd's graph; negative if it has none
  /// PyTorch's own numbers for threads, from 1. Only a node of the backward pass has the second.
  uint32_t thread = 0;
  uint32_t forwardThread = 0;
};

/// An input is a head, then as many words as the head counts.
enum class TorchInput : uint8_t {
  Other,
  Tensor,  ///< its sizes; the head has the site that names its dtype
  Integer,
  Real,  ///< a double's bits
  Boolean,
  Complex,     ///< two doubles' bits
  ScalarList,  ///< an input for each item
  TensorList,  ///< an input for each item
};

constexpr uint64_t torchInputHead(TorchInput kind, uint64_t words, uint32_t dtype = 0) {
  return uint64_t{dtype} << 32U | words << 8U | static_cast<uint8_t>(kind);
}
constexpr TorchInput kindOfTorchInput(uint64_t head) {
  return static_cast<TorchInput>(head & UINT8_MAX);
}
constexpr uint32_t wordsOfTorchInput(uint64_t head) {
  return static_cast<uint32_t>(head) >> 8U;
}
constexpr uint32_t dtypeOfTorchInput(uint64_t head) {
  return static_cast<uint32_t>(head >> 32U);
}

}  // namespace autoprof
