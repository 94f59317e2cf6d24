#pragma once

#include <sys/types.h>

#include <utility>

namespace autoprof {

/// Owns a file descriptor in a host that may close every one, and open files of its own under the
/// same numbers.
class Descriptor {
 public:
  Descriptor() = default;
  /// Takes the result of `open` or its kin, and keeps errno if that failed.
  explicit Descriptor(int number);
  Descriptor(Descriptor&& other) noexcept;
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor() { close(); }

  /// -1 if there is none, or it is no longer ours.
  int get() const;
  explicit operator bool() const { return get() >= 0; }
  /// Gives up the descriptor without closing it.
  int release() { return std::exchange(number_, -1); }
  /// Returns false, with errno, if written data was lost.
  bool close();

 private:
  int number_ = -1;
  dev_t device_ = 0;
  ino_t inode_ = 0;
};

}  // namespace autoprof
