#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct addrinfo;  // NOLINT(readability-identifier-naming): libc's

namespace autoprof {

/// Of a TCP port.
struct Address {
  std::string host;
  int64_t port = 0;

  /// `[HOST:]PORT`, with an IPv6 host in brackets. Without one it is loopback.
  static std::optional<Address> parse(std::string_view text);
  std::string text() const;
  /// Throws std::runtime_error with the reason.
  std::shared_ptr<const addrinfo> resolve() const;
};

}  // namespace autoprof
