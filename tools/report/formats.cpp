#include "report/formats.h"

#include <algorithm>
#include <filesystem>

#include "options/bad_value.h"
#include "support/format.h"
#include "support/text.h"

namespace autoprof {
namespace fs = std::filesystem;
namespace {

void refuseToReplaceTrace(const std::string& outputPath,
                          const std::vector<std::string>& inputPaths) {
  std::error_code absent;
  if (!fs::is_regular_file(outputPath, absent)) return;
  const auto isOutput = [&](const std::string& input) {
    return fs::equivalent(input, outputPath, absent);
  };
  if (outputPath.find(".pt.trace.json") != std::string::npos ||
      std::any_of(inputPaths.begin(), inputPaths.end(), isOutput)) {
    throw BadValue(format("-o {} would replace a trace; name another file", quote(outputPath)));
  }
}

std::string formatOfEnding(const std::string& path) {
  const std::string ending = lowerCase(fs::path(path).extension().native());
  if (ending == ".htm") return "html";
  for (const char* name : {".json", ".csv", ".html", ".folded"}) {
    if (ending == name) return ending.substr(1);
  }
  return "text";
}

}  // namespace

std::string chooseFormat(std::string_view typed, const std::string& outputPath,
                         const std::vector<std::string>& inputPaths,
                         const std::vector<std::string_view>& known) {
  refuseToReplaceTrace(outputPath, inputPaths);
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
