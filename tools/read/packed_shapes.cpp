#include "read/packed_shapes.h"

#include <algorithm>
#include <functional>

#include "support/text.h"

namespace autoprof {
namespace {

// A parameter is four fields, each ended by a zero byte: name, type, dimensions and value.
void appendField(std::string& packed, std::string_view text) {
  packed.append(text.substr(0, text.find('\0'))) += '\0';
}

std::string_view takeField(std::string_view& packed) {
  const std::string_view field = packed.substr(0, packed.find('\0'));
  packed.remove_prefix(field.size() + 1);
  return field;
}

/// Steps through a list that may be shorter than the others, or absent.
class Column {
 public:
  explicit Column(const Json& list) : next_(list.begin()), end_(list.end()) {}

  bool hasMore() const { return next_ != end_; }
  const Json& take() {
    if (!hasMore()) return kJsonNull;
    const Json& item = *next_;
    ++next_;
    return item;
  }

 private:
  Json::Iterator next_;
  Json::Iterator end_;
};

void appendDimsAndValue(std::string& packed, const Json& dims, std::string_view value) {
  const bool isListOfTensors = dims.size > 1 && (*dims.begin()).kind == Json::Kind::Array;
  if (isListOfTensors) {
    packed += '\0';
    appendJson(packed, dims);
    packed += '\0';
    return;
  }
  for (const Json& dim : dims) {
    if (dim.kind == Json::Kind::Number) packed.append(dim.text) += ',';
  }
  packed += '\0';
  appendField(packed, value);
}

}  // namespace

PackedShapes::Id PackedShapes::add(const Json& dimsList, const Json& arguments) {
  Column dims(dimsList);
  if (!dims.hasMore()) return kNone;
  Column names(arguments["Input names"]);
  Column types(arguments["Input type"]);
  Column values(arguments["Concrete Inputs"]);
  draft_.clear();
  while (dims.hasMore()) {
    appendField(draft_, names.take().text);
    appendField(draft_, types.take().text);
    appendDimsAndValue(draft_, dims.take(), values.take().text);
  }
  return keepDraft();
}

PackedShapes::Id PackedShapes::add(const Shapes& shapes) {
  if (shapes.empty()) return kNone;
  draft_.clear();
  for (const Parameter& parameter : shapes) {
    appendField(draft_, parameter.name);
    appendField(draft_, parameter.type);
    for (const int64_t dim : parameter.dims) draft_.append(std::to_string(dim)) += ',';
    draft_ += '\0';
    appendField(draft_, parameter.value);
  }
  return keepDraft();
}

PackedShapes::Id PackedShapes::keepDraft() {
  recentlyAdded_.resize(kRecent);
  Id& recent = recentlyAdded_[std::hash<std::string>{}(draft_) % kRecent];
  if (packed_[recent] != draft_) {
    recent = static_cast<Id>(packed_.size());
    packed_.push_back(keep(draft_));
  }
  return recent;
}

std::string_view PackedShapes::keep(std::string_view packed) {
  constexpr size_t kBlockSize = size_t{64} * 1024;
  if (blocks_.empty() || blocks_.back().capacity() - blocks_.back().size() < packed.size()) {
    blocks_.emplace_back().reserve(std::max(kBlockSize, packed.size()));
  }
  const std::string_view block = blocks_.back().append(packed);
  return block.substr(block.size() - packed.size());
}

std::shared_ptr<const Shapes> PackedShapes::unpack(Id id) {
  if (id == kNone) return nullptr;
  recentlyUnpacked_.resize(std::min(packed_.size(), kRecent));
  auto& [recentId, recent] = recentlyUnpacked_[id % kRecent];
  if (recentId == id) return recent;

  auto shapes = std::make_shared<Shapes>();
  for (std::string_view packed = packed_[id]; !packed.empty();) {
    Parameter& parameter = shapes->emplace_back();
    parameter.name = takeField(packed);
    parameter.type = takeField(packed);
    for (const std::string_view dim : splitList(takeField(packed))) {
      parameter.dims.push_back(parseInteger(dim).value_or(0));
    }
    parameter.hasDims = !parameter.dims.empty();
    parameter.value = takeField(packed);
  }
  recentId = id;
  return recent = std::move(shapes);
}

}  // namespace autoprof
