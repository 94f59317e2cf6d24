// The arguments of one call, packed as bytes for the log.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace autoprof {

/// Packs without allocating. What does not fit is left out, and `overflowed` says so.
class ShapePacker {
 public:
  void clear();
  void addParameter(std::string_view name, std::string_view type);
  void addDims(const int64_t* dims, size_t count);
  void addValue(int64_t value, bool isUnsigned);

  std::string_view bytes() const { return {buffer_.data(), size_}; }
  bool overflowed() const { return overflowed_; }

 private:
  void add(char tag, const void* data, size_t size);

  std::array<char, 2048> buffer_{};
  size_t size_ = 0;
  bool overflowed_ = false;
};

struct Parameter {
  std::string_view name;
  std::string_view type;
  std::vector<int64_t> dims;
  bool hasDims = false;
  std::string value;  ///< empty if it has none
};

std::vector<Parameter> unpackShapes(std::string_view bytes);

/// As in `x=[32, 784], k=5`. Parameters with neither dimensions nor a value are left out.
std::string shapesText(std::string_view bytes);

}  // namespace autoprof
