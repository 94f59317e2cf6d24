#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "sources/cpu/feed.h"

namespace autoprof::cpu {

/// Unwinds copies of stacks with libdw, by the modules' unwind tables. So it needs no frame
/// pointers, and never runs on the sampled thread.
class StackUnwinder {
 public:
  /// Calls the loader. May be repeated.
  static void load();
  /// Why samples can have no stacks; empty if they can.
  static std::string whyUnavailable();

  /// For the modules that are loaded now.
  StackUnwinder();
  StackUnwinder(const StackUnwinder&) = delete;
  StackUnwinder& operator=(const StackUnwinder&) = delete;
  ~StackUnwinder();

  /// The return addresses, innermost first.
  std::vector<uint64_t> callersIn(const StackCopy& stack);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace autoprof::cpu
