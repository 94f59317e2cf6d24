// What libautoprof_heap.so and the runtime share. They are built and installed together.
#pragma once

#include <cstddef>
#include <cstdint>

namespace autoprof {

/// None throws or changes errno. They ignore the runtime's own memory.
struct HeapHooks {
  void (*allocated)(const void* block, size_t size);
  /// Before the block is given back; or afterwards, with a `now` from before.
  void (*freeing)(const void* block, uint64_t time);
  uint64_t (*now)();
  void (*failed)(size_t size);
  /// Before each dlclose.
  void (*unloading)();
};

}  // namespace autoprof

/// The runtime starts before this library does, and has it look up what the runtime will call.
extern "C" __attribute__((visibility("default"))) void autoprof_heap_start_v1();
/// Null hooks turn reporting off.
extern "C" __attribute__((visibility("default"))) void autoprof_heap_connect_v1(
    const autoprof::HeapHooks* hooks);
