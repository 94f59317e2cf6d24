#include "report/formats.h"

#include <algorithm>
#include <filesystem>

#include "options/bad_value.h"
#include "support/format.h"
#include "support/text.h"

namespace autoprof {
namespace fs = std::filesystem;
namespace {

std::string formatOfEnding(const std::string& path) {
  fs::path name = lowerCase(path);
  if (name.extension() == ".gz") name = name.stem();
  const std::string ending = name.extension();
  if (ending == ".htm") return "html";
  // With formats that there are not, as text under such a name would be of no use.
  for (const char* known : {".json", ".csv", ".html", ".folded", ".pickle", ".pdf", ".png", ".svg",
                            ".tsv", ".xlsx", ".xml", ".yaml", ".yml"}) {
    if (ending == known) return ending.substr(1);
  }
  return "text";
}

}  // namespace

std::string chooseFormat(std::string_view typed, const std::string& outputPath,
                         const std::vector<std::string_view>& known) {
  const bool isTyped = !trim(typed).empty();
  std::string name = isTyped ? lowerCase(trim(typed)) : formatOfEnding(outputPath);
  if (name == "txt") name = "text";
  if (std::find(known.begin(), known.end(), name) != known.end()) return name;

  std::string list;
  for (const std::string_view format : known) list.append(list.empty() ? "" : ", ").append(format);
  throw BadValue(format("{} is not a format of this command; --format takes {}",
                        isTyped ? quote(typed) : "the ending of " + quote(outputPath), list));
}

}  // namespace autoprof
