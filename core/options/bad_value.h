#pragma once

#include <stdexcept>

namespace autoprof {

/// An option that cannot be used. The message names the input, the fault and a valid form.
class BadValue : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace autoprof
