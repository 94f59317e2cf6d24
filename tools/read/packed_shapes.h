#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "format/shapes.h"
#include "read/json.h"

namespace autoprof {

/// The arguments of a trace's calls, kept as a few bytes each until they are needed.
class PackedShapes {
 public:
  using Id = uint32_t;
  static constexpr Id kNone = 0;

  /// From an event's `args`, and the list of dimensions among them.
  Id add(const Json& dimsList, const Json& arguments);
  Id add(const Shapes& shapes);
  /// Null for kNone. Its text lives as long as this object.
  std::shared_ptr<const Shapes> unpack(Id id);

 private:
  // Most calls repeat a recent one, and an index of all would be larger than the shapes.
  static constexpr size_t kRecent = 4096;

  Id keepDraft();
  std::string_view keep(std::string_view packed);

  std::deque<std::string> blocks_;
  std::deque<std::string_view> packed_{std::string_view()};  ///< by id
  std::string draft_;
  std::vector<Id> recentlyAdded_;
  std::vector<std::pair<Id, std::shared_ptr<const Shapes>>> recentlyUnpacked_;
};

}  // namespace autoprof
