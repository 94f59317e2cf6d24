#include "launch/config_file.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <optional>
#include <sstream>
#include <system_error>

#include "option_flags.h"
#include "options/bad_value.h"
#include "support/files.h"
#include "support/format.h"
#include "support/text.h"

namespace autoprof {
namespace {

constexpr size_t kLongestFile = 256 << 10;
/// Linux takes 128 KiB in one variable.
constexpr size_t kLongestValue = 64 << 10;
constexpr const char* kForm = R"(write one option a line, as in "steps: 5:10")";

std::string readText(const std::string& path) {
  const auto refuse = [&](const std::string& fault) {
    return BadValue(format("--config={}: {}; name a YAML file of options", quote(path), fault));
  };
  const auto closeFile = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(closeFile)> file(
      std::fopen(absolutePath(path).c_str(), "r"), closeFile);
  std::string text(kLongestFile + 1, '\0');
  if (file) text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (!file || std::ferror(file.get())) throw refuse(std::generic_category().message(errno));
  if (text.size() > kLongestFile) throw refuse(format("it is over {} KiB", kLongestFile >> 10U));
  // The parser knows no line that ends in a lone CR, and would take all the file for one comment.
  if (text.find('\n') == std::string::npos) std::replace(text.begin(), text.end(), '\r', '\n');
  return text;
}

// NOLINTBEGIN(readability-named-parameter)
struct Outline final : YAML::EventHandler {
  using Mark = const YAML::Mark&;
  using Text = const std::string&;
  using Style = YAML::EmitterStyle::value;

  void OnDocumentStart(Mark mark) override { start = mark; }
  void OnScalar(Mark, Text, YAML::anchor_t, Text) override { hasText = true; }
  void OnDocumentEnd() override {}
  void OnNull(Mark, YAML::anchor_t) override {}
  void OnAlias(Mark, YAML::anchor_t) override {}
  void OnSequenceStart(Mark, Text, YAML::anchor_t, Style) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(Mark, Text, YAML::anchor_t, Style) override {}
  void OnMapEnd() override {}

  YAML::Mark start;
  bool hasText = false;
};
// NOLINTEND(readability-named-parameter)

class ConfigReader {
 public:
  explicit ConfigReader(const std::string& path) : path_(printable(path)) {}

  OptionLayer read(const std::string& text) {
    const YAML::Node root = parse(text);
    if (root.IsNull()) return layer_;
    if (!root.IsMap()) refuse(root.Mark(), format("this is no map of options; {}", kForm));
    // The options may be one section of a program's own file.
    const YAML::Node section = root["autoprof"];
    if (section && !section.IsMap() && !section.IsNull()) {
      refuse(section.Mark(), format("autoprof has no map of options; {}", kForm));
    }
    for (const auto& entry : section ? section : root) add(entry.first, entry.second);
    return layer_;
  }

 private:
  std::string place(const YAML::Mark& mark) const {
    return mark.is_null() ? path_ : format("{}:{}", path_, mark.line + 1);
  }

  [[noreturn]] void refuse(const YAML::Mark& mark, const std::string& fault) const {
    throw BadValue(place(mark) + ": " + fault);
  }

  YAML::Node parse(const std::string& text) const {
    try {
      const YAML::Node root = YAML::Load(text);
      requireOneDocument(text);
      return root;
    } catch (const YAML::Exception& fault) {
      refuse(fault.mark,
             format(R"(this is not YAML ({}); indent with spaces, and put quotes around a value )"
                    R"(such as "5:" or "*eval")",
                    printable(fault.msg)));
    }
  }

  /// LoadAll never returns from some malformed texts.
  void requireOneDocument(const std::string& text) const {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    std::optional<int> lastStart;
    for (Outline document; parser.HandleNextDocument(document); document = {}) {
      if (lastStart == document.start.pos)
        throw YAML::ParserException(document.start, "stray text");
      if (lastStart && document.hasText) {
        refuse(document.start, "a second document begins here; join it to the first");
      }
      lastStart = document.start.pos;
    }
  }

  void add(const YAML::Node& key, const YAML::Node& value) {
    try {
      const OptionSpec& option = requireOption(key.Scalar());
      const std::string name(option.name);
      const std::string typedName = place(key.Mark()) + ": " + printable(key.Scalar());
      if (!layer_.typedNames.emplace(name, typedName).second) {
        throw BadValue(name + " is given twice; keep one of them");
      }
      std::string text;
      if (value.IsScalar() || value.IsNull()) {
        append(option, value.Scalar(), text);
      } else if (!takesList(option)) {
        throw BadValue(name + " takes one value, and no list or map; put quotes around it");
      } else if (value.IsSequence()) {
        for (const YAML::Node& item : value) appendItem(option, item, text);
      } else {
        appendItem(option, value, text);
      }
      layer_.set(option, text);
    } catch (const BadValue& fault) {
      refuse(key.Mark(), fault.what());
    }
  }

  static void append(const OptionSpec& option, const std::string& item, std::string& text) {
    if (!text.empty()) text += ',';
    text += item;
    if (text.size() > kLongestValue) {
      throw BadValue(format("{} is over {} KiB; shorten it", option.name, kLongestValue >> 10U));
    }
    if (item.find('\0') != std::string::npos) {
      throw BadValue(format("{} holds a zero byte; take it out", option.name));
    }
  }

  static std::string scalar(const OptionSpec& option, const YAML::Node& node) {
    if (node.IsScalar() || node.IsNull()) return node.Scalar();
    throw BadValue(format("{} is nested too deeply; give it a flat list or map", option.name));
  }

  static void appendItem(const OptionSpec& option, const YAML::Node& item, std::string& text) {
    if (!item.IsMap()) {
      append(option, scalar(option, item), text);
      return;
    }
    for (const auto& pair : item) appendPair(option, scalar(option, pair.first), pair.second, text);
  }

  static void appendPair(const OptionSpec& option, const std::string& key, const YAML::Node& value,
                         std::string& text) {
    const bool isSteps = option.name == "steps";
    // To YAML, the item `5:` is a map.
    if (isSteps && value.IsNull()) {
      append(option, key + ':', text);
      return;
    }
    if (isSteps && value.IsSequence()) {
      for (const YAML::Node& span : value) append(option, key + '=' + scalar(option, span), text);
      return;
    }
    std::string joined;
    if (value.IsSequence()) {
      for (const YAML::Node& item : value) append(option, scalar(option, item), joined);
    } else {
      joined = scalar(option, value);
    }
    if (key.find_first_of(",=") != std::string::npos ||
        joined.find('=', joined.find(',')) != std::string::npos) {
      throw BadValue(format(R"({}: {} would be read as two items; write ";" for its comma)",
                            option.name, quote(key + '=' + joined)));
    }
    append(option, key + (option.name == "trigger" ? ':' : '=') + joined, text);
  }

  std::string path_;
  OptionLayer layer_;
};

}  // namespace

OptionLayer readConfigFile(const std::string& path) {
  return ConfigReader(path).read(readText(path));
}

}  // namespace autoprof
