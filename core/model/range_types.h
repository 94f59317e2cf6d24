#pragma once

#include <deque>
#include <functional>
#include <string_view>
#include <tuple>
#include <unordered_set>

#include "model/events.h"
#include "support/string_pool.h"

namespace autoprof {

/// Keeps one numbered copy of each RangeType, with its strings.
class RangeTypes {
 public:
  const RangeType& intern(const RangeType& wanted) {
    if (const auto found = known_.find(&wanted); found != known_.end()) return **found;
    const RangeType& type = types_.emplace_back(
        RangeType{strings_.keep(wanted.name), wanted.category, strings_.keep(wanted.file),
                  wanted.line, strings_.keep(wanted.domain), static_cast<uint32_t>(types_.size()),
                  strings_.keep(wanted.foreignCategory)});
    known_.insert(&type);
    return type;
  }

  const RangeType& intern(std::string_view name, Category category, std::string_view domain = {}) {
    return intern({name, category, {}, 0, domain});
  }

  const RangeType& operator[](uint32_t index) const { return types_[index]; }

 private:
  struct Hash {
    size_t operator()(const RangeType* type) const {
      return std::hash<std::string_view>{}(type->name) + type->line;
    }
  };
  struct Equal {
    bool operator()(const RangeType* a, const RangeType* b) const {
      return std::tie(a->name, a->category, a->file, a->line, a->domain, a->foreignCategory) ==
             std::tie(b->name, b->category, b->file, b->line, b->domain, b->foreignCategory);
    }
  };

  StringPool strings_;
  std::deque<RangeType> types_;
  std::unordered_set<const RangeType*, Hash, Equal> known_;
};

}  // namespace autoprof
