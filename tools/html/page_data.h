// Writes the JSON that the page's scripts read; page/data.js has its types.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "report/json_lists.h"
#include "write/json_output.h"

namespace autoprof {

class PageData {
 public:
  PageData() : out_([this](std::string_view bytes) { text_ += bytes; }) {}
  PageData(const PageData&) = delete;
  PageData& operator=(const PageData&) = delete;

  template <class... Parts>
  void write(const Parts&... parts) {
    out_.write(parts...);
  }
  /// A further member of an object.
  template <class Items, class WriteItem>
  void writeList(std::string_view key, const Items& items, WriteItem writeItem) {
    out_.write(",\"", key, "\":");
    autoprof::writeList(out_, "[", items, "]", writeItem);
  }
  void writeTexts(std::string_view key, const std::vector<std::string>& texts) {
    writeList(key, texts, [&](const std::string& text) { write(Quoted{shortened(text)}); });
  }

  /// Its place in the page's table of names. The text must outlive this object.
  size_t indexOf(std::string_view name) {
    const auto [known, isNew] = indices_.try_emplace(name, names_.size());
    if (isNew) names_.push_back(name);
    return known->second;
  }

  /// Closes the outermost object. The text cannot end a script element or open a comment in it.
  std::string finish();

  /// Without its middle if it is long.
  static std::string shortened(std::string_view text);

 private:
  std::string text_;
  JsonOutput out_;
  std::vector<std::string_view> names_;
  std::unordered_map<std::string_view, size_t> indices_;
};

/// What a share of the page has room for, of something of which a whole page holds `most`.
inline size_t roomFor(size_t most, double share) {
  return std::max<size_t>(static_cast<size_t>(static_cast<double>(most) * share), 8);
}

}  // namespace autoprof
