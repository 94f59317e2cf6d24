#include "sources/cuda/native_stacks.h"

#include <algorithm>
#include <array>

#include "log/unwinder.h"
#include "support/text.h"

namespace autoprof::cuda {
namespace {

constexpr int kMostFrames = 128;

bool isInDriver(const Symbolizer::Frame& frame) {
  return startsWith(frame.module, "libcuda.so") || startsWith(frame.module, "libcupti.so");
}

bool isInCudaRuntime(const Symbolizer::Frame& frame) {
  return startsWith(frame.module, "libcudart.so") ||
         startsWith(frame.function, "libcudart_static_") || startsWith(frame.function, "__cudart");
}

}  // namespace

const NativeStack* NativeStacks::capture() {
  std::array<void*, kMostFrames> frames{};
  NativeStack stack(frames.data(), frames.data() + captureNativeStack(frames.data(), kMostFrames));
  const std::lock_guard lock(mutex_);
  return &*stacks_.insert(std::move(stack)).first;
}

std::string_view StackNamer::name(const NativeStack& stack) {
  const auto [entry, isNew] = names_.try_emplace(&stack);
  if (!isNew) return entry->second;
  std::string text;
  for (const void* address : stack) {
    const Symbolizer::Frame& frame = frameAt(address);
    if (isInDriver(frame)) {
      text.clear();
    } else if (!isInCudaRuntime(frame)) {
      text.append(text.empty() ? "" : ";").append(frame.function);
    }
  }
  return entry->second = strings_.keep(text);
}

const Symbolizer::Frame& StackNamer::frameAt(const void* address) {
  const auto [entry, isNew] = frames_.try_emplace(address);
  if (isNew) entry->second = symbolizer_.describe(address);
  return entry->second;
}

}  // namespace autoprof::cuda
