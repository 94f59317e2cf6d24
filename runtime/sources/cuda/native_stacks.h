// The native call stacks of launches.
#pragma once

#include <mutex>
#include <set>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "support/string_pool.h"
#include "support/symbols.h"

namespace autoprof::cuda {

/// Return addresses, innermost first.
using NativeStack = std::vector<void*>;

/// Keeps each distinct stack once. Any thread may call.
class NativeStacks {
 public:
  /// The calling thread's stack, which stays valid.
  const NativeStack* capture();

 private:
  std::mutex mutex_;
  std::set<NativeStack> stacks_;
};

/// Spells stacks as ApiCall::stack does, without the frames of the driver and its tracing.
class StackNamer {
 public:
  explicit StackNamer(StringPool& strings) : strings_(strings) {}

  std::string_view name(const NativeStack& stack);

 private:
  const Symbolizer::Frame& frameAt(const void* address);

  StringPool& strings_;
  Symbolizer symbolizer_;
  std::unordered_map<const void*, Symbolizer::Frame> frames_;
  std::unordered_map<const NativeStack*, std::string_view> names_;
};

}  // namespace autoprof::cuda
