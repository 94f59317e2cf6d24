// Where the runtime tells `autoprof run` that it was loaded.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstddef>
#include <string_view>

namespace autoprof {

/// Holds the address's name. It lacks the options' prefix, as it is none of them.
constexpr const char* kWatcherVariable = "_AUTOPROF_WATCHER";

/// An abstract socket, which leaves no file behind.
class WatcherAddress {
 public:
  explicit WatcherAddress(std::string_view name) {
    constexpr std::string_view kPrefix = "autoprof-run-";
    address_.sun_family = AF_UNIX;
    size_t length = 1;
    for (const std::string_view part : {kPrefix, name}) {
      length += part.copy(address_.sun_path + length, sizeof address_.sun_path - length);
    }
    size_ = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + length);
  }

  bool bind(int socket) const { return ::bind(socket, get(), size_) == 0; }

  /// Never waits, and does nothing if the watcher has gone.
  void notify() const {
    const int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (sender < 0) return;
    sendto(sender, "!", 1, MSG_DONTWAIT | MSG_NOSIGNAL, get(), size_);
    close(sender);
  }

 private:
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }

  sockaddr_un address_{};
  socklen_t size_ = 0;
};

}  // namespace autoprof
