#include "support/descriptor.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "support/errno_guard.h"

namespace autoprof {

Descriptor::Descriptor(int number) {
  // A host that has closed its standard streams may still write to them.
  if (number >= 0 && number <= STDERR_FILENO) {
    ::close(std::exchange(number, fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)));
  }
  struct stat status{};
  if (number < 0 || fstat(number, &status) != 0) return;
  number_ = number;
  device_ = status.st_dev;
  inode_ = status.st_ino;
}

Descriptor::Descriptor(Descriptor&& other) noexcept
    : number_(std::exchange(other.number_, -1)), device_(other.device_), inode_(other.inode_) {}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  const ErrnoGuard errnoGuard;
  close();
  number_ = std::exchange(other.number_, -1);
  device_ = other.device_;
  inode_ = other.inode_;
  return *this;
}

int Descriptor::get() const {
  struct stat status{};
  const bool isOurs = number_ >= 0 && fstat(number_, &status) == 0 && status.st_dev == device_ &&
                      status.st_ino == inode_;
  return isOurs ? number_ : -1;
}

bool Descriptor::close() {
  const int number = get();
  number_ = -1;
  return number < 0 || ::close(number) == 0;
}

}  // namespace autoprof
