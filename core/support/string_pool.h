#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <unordered_set>

namespace autoprof {

/// Keeps one copy of each string. Views stay valid while the pool lives, even if it is moved.
class StringPool {
 public:
  StringPool() = default;
  // NOLINTNEXTLINE(performance-noexcept-move-constructor): moving a deque allocates.
  StringPool(StringPool&&) = default;
  StringPool& operator=(StringPool&&) = default;

  std::string_view keep(std::string_view text) {
    if (const auto found = views_.find(text); found != views_.end()) return *found;
    return *views_.insert(strings_.emplace_back(text)).first;
  }

 private:
  std::deque<std::string> strings_;
  std::unordered_set<std::string_view> views_;
};

}  // namespace autoprof
