#include "trace/shapes.h"

#include <cstring>

namespace autoprof {
namespace {

// Each field is a tag, a 16-bit size and that many bytes.
constexpr char kName = 'n';
constexpr char kType = 't';
constexpr char kDims = 'd';
constexpr char kSigned = 's';
constexpr char kUnsigned = 'u';
constexpr size_t kFieldHeader = 1 + sizeof(uint16_t);

template <class Number>
Number load(std::string_view bytes, size_t offset = 0) {
  Number number = 0;
  std::memcpy(&number, bytes.data() + offset, sizeof number);
  return number;
}

}  // namespace

void ShapePacker::clear() {
  size_ = 0;
  overflowed_ = false;
}

void ShapePacker::add(char tag, const void* data, size_t size) {
  overflowed_ |= size > buffer_.size() || size_ + kFieldHeader + size > buffer_.size();
  if (overflowed_) return;
  const auto shortSize = static_cast<uint16_t>(size);
  char* field = buffer_.data() + size_;
  field[0] = tag;
  std::memcpy(field + 1, &shortSize, sizeof shortSize);
  if (size > 0) std::memcpy(field + kFieldHeader, data, size);
  size_ += kFieldHeader + size;
}

void ShapePacker::addParameter(std::string_view name, std::string_view type) {
  constexpr size_t kLongestType = 200;
  add(kName, name.data(), name.size());
  add(kType, type.data(), std::min(type.size(), kLongestType));
}

void ShapePacker::addDims(const int64_t* dims, size_t count) {
  add(kDims, dims, std::min(count, buffer_.size()) * sizeof *dims);
}

void ShapePacker::addValue(int64_t value, bool isUnsigned) {
  add(isUnsigned ? kUnsigned : kSigned, &value, sizeof value);
}

std::vector<Parameter> unpackShapes(std::string_view bytes) {
  std::vector<Parameter> parameters;
  while (bytes.size() >= kFieldHeader) {
    const char tag = bytes[0];
    const std::string_view data = bytes.substr(kFieldHeader, load<uint16_t>(bytes, 1));
    bytes.remove_prefix(kFieldHeader + data.size());

    if (tag == kName || parameters.empty()) parameters.emplace_back();
    Parameter& parameter = parameters.back();
    if (tag == kName) parameter.name = data;
    if (tag == kType) parameter.type = data;
    if (tag == kSigned) parameter.value = std::to_string(load<int64_t>(data));
    if (tag == kUnsigned) parameter.value = std::to_string(load<uint64_t>(data));
    if (tag == kDims) {
      parameter.hasDims = true;
      for (size_t at = 0; at < data.size(); at += sizeof(int64_t)) {
        parameter.dims.push_back(load<int64_t>(data, at));
      }
    }
  }
  return parameters;
}

std::string shapesText(std::string_view bytes) {
  std::string text;
  for (const Parameter& parameter : unpackShapes(bytes)) {
    if (!parameter.hasDims && parameter.value.empty()) continue;
    if (!text.empty()) text += ", ";
    if (!parameter.name.empty()) text.append(parameter.name).append("=");
    if (!parameter.hasDims) {
      text += parameter.value;
      continue;
    }
    text += '[';
    for (size_t i = 0; i < parameter.dims.size(); ++i) {
      text.append(i > 0 ? ", " : "").append(std::to_string(parameter.dims[i]));
    }
    text += ']';
  }
  return text;
}

}  // namespace autoprof
