// One thread's end of the log.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

#include "record/clock.h"
#include "record/describer.h"
#include "record/fixed_text.h"
#include "trace/log_entries.h"

namespace autoprof {

struct Chunk;
struct MemoryQueue;

/// Who may have the last of the buffer. Steps outlast ranges, and an end is never refused, so what
/// is kept has its true duration.
enum class Priority : uint8_t { Range, Step, End };

/// A thread's chunks and open ranges. Only that thread writes here. When it exits, the next new
/// thread takes the lane over and goes on in the same chunk.
struct alignas(64) Lane {
  static constexpr uint32_t kNamedDepth = 127;
  static constexpr uint32_t kHasLabel = 1U << 31U;

  /// A step or a capture that ends when its scope does.
  struct Scope {
    uint32_t depth = 0;
    const Site* identity = nullptr;  ///< the same for a scope that enters itself again
    void (*leave)(uint64_t handle) = nullptr;
    uint64_t handle = 0;
  };

  struct PushedRange {
    uint64_t key;  ///< 0 if it was not recorded
    SiteId domain;
    uint32_t depth;
    FixedText<110> name;
  };

  /// Writes an entry with the current time. Returns false, and counts it, if there is no room.
  bool append(const Entry& entry, Priority priority);

  // All that the hot path touches comes first.
  std::atomic<Word*> cursor{nullptr};
  /// The chunk's end, or null while every event must take the slow path.
  Word* fastLimit = nullptr;
  Ticks base = 0;
  uint32_t depth = 0;
  uint32_t depthOfLastScope = 0;
  /// By depth, from 1. All ranges deeper than kNamedDepth share the last place.
  std::array<uint32_t, kNamedDepth + 1> openSites{};

  Chunk* chunk = nullptr;
  Word* limit = nullptr;
  Priority chunkPriority = Priority::Range;  ///< that it took to get the chunk
  bool needsContext = true;
  uint32_t threadId = 0;
  uint32_t index = 0;
  Lane* next = nullptr;  ///< of all lanes
  Lane* nextFree = nullptr;

  std::array<Scope, 32> scopes;
  uint32_t scopeCount = 0;

  PushedRange* pushed = nullptr;
  uint32_t pushedCapacity = 0;
  uint32_t pushedCount = 0;
  uint32_t pushedPastCapacity = 0;
  uint64_t lastPushKey = 0;

  MemoryQueue* memoryQueue = nullptr;

  void* signalStack = nullptr;
  bool hasSignalStack = false;  ///< whether that one or the host's

  int* errnoPlace = nullptr;
  int errnoBeforeDescribing = 0;
  Describer describer;
  std::array<FixedText<62>, kNamedDepth + 1> openLabels;

 private:
  bool makeRoom(size_t words, Priority priority);
};

/// Called once, by the next thread to write an entry the slow way, as each does its first. It may
/// run in a signal handler.
extern std::atomic<void (*)()> beforeNextEntry;

struct ThreadState {
  /// Added to `busy` by code that holds no lock: the hot path and describers.
  static constexpr uint8_t kLockFree = 64;

  Lane* lane;
  /// The number of RuntimeScopes that the thread is in, plus kLockFree.
  uint8_t busy;
  bool muted;
  bool isExiting;
};

// Initial-exec makes it one load, and any other model may allocate on a thread's first use.
extern __thread ThreadState threadState
    __attribute__((tls_model("initial-exec"), visibility("hidden")));

}  // namespace autoprof
