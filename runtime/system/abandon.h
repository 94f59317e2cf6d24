#pragma once

#include <atomic>
#include <cstring>
#include <new>

namespace autoprof {

/// For an object that must not be destroyed, as one that a parent's threads were using at a fork.
/// It stays reachable, so that a host's leak checker does not fail the program for it.
inline void abandon(const void* object) {
  struct Link {
    const void* object;
    const Link* next;
  };
  static std::atomic<const Link*> newest{nullptr};
  if (auto* link = new (std::nothrow) Link{object, nullptr}) link->next = newest.exchange(link);
}

/// Puts a new object in the place of such a one, whose bytes are kept.
template <class Object, class... Arguments>
void abandonInPlace(Object& object, Arguments&... arguments) {
  if (void* copy = new (std::nothrow) char[sizeof object]) {
    abandon(std::memcpy(copy, static_cast<const void*>(&object), sizeof object));
  }
  new (&object) Object(arguments...);
}

}  // namespace autoprof
