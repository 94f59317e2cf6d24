#include "format/shape_packer.h"

#include <string>

namespace autoprof {

Shapes ShapePacker::unpack(std::string_view bytes, const SiteLookup& sites) {
  const auto takeWord = [&] {
    Word word = 0;
    bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&word), sizeof word));
    return word;
  };
  Shapes shapes;
  while (!bytes.empty()) {
    const Word head = takeWord();
    Parameter& parameter = shapes.emplace_back();
    if (const auto id = static_cast<SiteId>(head)) {
      const SiteText site = sites(id);
      parameter.name = site.name;
      parameter.type = site.file;
    }
    parameter.hasDims = (head & kHasDims) != 0;
    for (Word left = head >> kCountShift; left > 0 && !bytes.empty(); --left) {
      const Word word = takeWord();
      const auto number = static_cast<int64_t>(word);
      if (parameter.hasDims) {
        parameter.dims.push_back(number);
      } else {
        parameter.value = head & kIsUnsigned ? std::to_string(word) : std::to_string(number);
      }
    }
  }
  return shapes;
}

}  // namespace autoprof
