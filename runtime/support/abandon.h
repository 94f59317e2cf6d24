#pragma once

#include <atomic>

namespace autoprof {

/// For an object that must not be destroyed, as one that a parent's threads were using at a fork.
/// It stays reachable, so that a host's leak checker does not fail the program for it.
inline void abandon(const void* object) {
  struct Link {
    const void* object;
    const Link* next;
  };
  static std::atomic<const Link*> newest{nullptr};
  auto* link = new Link{object, nullptr};
  link->next = newest.exchange(link);
}

}  // namespace autoprof
