#include "support/address.h"

#include <netdb.h>

#include <stdexcept>

#include "support/format.h"
#include "support/text.h"

namespace autoprof {

std::optional<Address> Address::parse(std::string_view text) {
  const size_t colon = text.rfind(':');
  const bool hasHost = colon != std::string_view::npos;
  std::string_view host = hasHost ? trim(text.substr(0, colon)) : "";
  const auto port = parseInteger(hasHost ? text.substr(colon + 1) : text);
  if (startsWith(host, "[") && endsWith(host, "]")) {
    host = host.substr(1, host.size() - 2);
  } else if (host.find_first_of(":/ ,") != std::string_view::npos) {
    return std::nullopt;
  }
  if (!port || *port < 0 || *port > UINT16_MAX) return std::nullopt;
  const bool isLoopback = host.empty() || lowerCase(host) == "localhost";
  return Address{isLoopback ? "127.0.0.1" : std::string(host), *port};
}

std::string Address::text() const {
  return format(host.find(':') == std::string::npos ? "{}:{}" : "[{}]:{}", host, port);
}

std::shared_ptr<const addrinfo> Address::resolve() const {
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  wanted.ai_flags = AI_NUMERICSERV;
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found)) {
    throw std::runtime_error(
        format("the host {} is unknown: {}", quote(host), gai_strerror(error)));
  }
  return {found, freeaddrinfo};
}

}  // namespace autoprof
