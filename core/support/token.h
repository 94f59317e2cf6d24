// The secret that a client must show on a TCP port. An empty path stands for the user's config
// folder. Failures throw std::runtime_error, whose text never holds the token.
#pragma once

#include <string>
#include <string_view>

namespace autoprof {

std::string readToken(const std::string& path);

/// For a server: makes the file if there is none, and refuses one that others can read.
std::string readOrMakeToken(const std::string& path);

/// Takes as long wherever the two differ.
bool isSameToken(std::string_view expected, std::string_view shown);

}  // namespace autoprof
