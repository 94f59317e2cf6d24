#include "frontend/rules.h"

#include <fnmatch.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>

#include <algorithm>

#include "compat.h"
#include "support/text_file.h"

namespace autoprof {
namespace {

struct Keyword {
  llvm::StringLiteral name;
  Rule::Kind kind;
  llvm::StringLiteral example;
};

constexpr Keyword kKeywords[] = {
    {"range", Rule::Kind::Range, "range=Model::*"},
    {"step", Rule::Kind::Step, "step=train_step=train"},
    {"step-begin", Rule::Kind::StepBegin, "step-begin=next_batch=train"},
    {"step-end", Rule::Kind::StepEnd, "step-end=update_weights=train"},
    {"src", Rule::Kind::Source, "src=layers/*.cpp"},
    {"skip", Rule::Kind::Skip, "skip=*::size"},
    {"describe", Rule::Kind::Describe, "describe=Tensor=describe_tensor"},
};

llvm::StringRef unquote(llvm::StringRef text) {
  text = text.trim();
  const bool isQuoted =
      text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
  return isQuoted ? text.drop_front().drop_back().trim() : text;
}

llvm::StringRef withoutComment(llvm::StringRef line) {
  line = line.trim();
  return compat::startsWith(line, "#") ? "" : line.split(" #").first.trim();
}

std::string normalizeSourceGlob(llvm::StringRef glob) {
  llvm::SmallString<128> path(glob);
  std::replace(path.begin(), path.end(), '\\', '/');
  if (path == "." || path == "..") path += '/';
  if (path.back() == '/') path += '*';
  llvm::sys::path::remove_dots(path, /*remove_dot_dot=*/true);
  if (compat::startsWith(path, "../") && !llvm::sys::fs::make_absolute(path))
    llvm::sys::path::remove_dots(path, /*remove_dot_dot=*/true);
  return path.str().str();
}

/// What keeps a glob from matching any function's name; empty if nothing does.
std::string faultOfNameGlob(llvm::StringRef glob) {
  if (glob.contains("operator") || glob.contains('<')) return {};
  if (glob.contains('(')) return "names are matched without their parameters";
  if (glob.contains('=')) return "a name cannot contain '='";
  if (glob.find_first_of(" ,;") != llvm::StringRef::npos)
    return "a rule takes one qualified name or glob, without a return type";
  return {};
}

class RuleParser {
 public:
  void parseArgument(llvm::StringRef argument) {
    const std::string fault = parseRule(argument, /*folder=*/"");
    if (!fault.empty())
      result_.errors.push_back(("'-fplugin-arg-autoprof-" + argument + "': " + fault).str());
  }

  Rules take() { return std::move(result_); }

 private:
  // These return the fault, which is empty if there is none.

  std::string parseRule(llvm::StringRef text, llvm::StringRef folder) {
    text = unquote(text);
    // The sanitizers' lists have a colon where the arguments have an equals sign.
    const size_t separator = text.find_first_of("=:");
    std::string name = text.take_front(separator).trim().lower();
    std::replace(name.begin(), name.end(), '_', '-');
    const bool hasValue = separator != llvm::StringRef::npos;
    const llvm::StringRef value = hasValue ? unquote(text.drop_front(separator + 1)) : "";

    if (name == "shapes" || name == "no-shapes") {
      if (hasValue) return "'" + name + "' takes no value; write 'shapes' or 'no-shapes'";
      result_.shapes = name == "shapes" ? Rules::Shapes::All : Rules::Shapes::None;
      return {};
    }
    if (name == "list") return parseList(value, folder);
    if (name == "fun") name = "range";
    for (const Keyword& keyword : kKeywords) {
      if (name != keyword.name) continue;
      const std::string fault = addRule(keyword, value);
      return fault.empty() ? fault : (fault + "; write it as in '" + keyword.example + "'").str();
    }
    return "unknown rule; the rules are range=, step=, step-begin=, step-end=, src=, skip=, "
           "describe=, list=, shapes and no-shapes";
  }

  std::string addRule(const Keyword& keyword, llvm::StringRef glob) {
    const Rule::Kind kind = keyword.kind;
    const bool isStep =
        kind == Rule::Kind::Step || kind == Rule::Kind::StepBegin || kind == Rule::Kind::StepEnd;
    llvm::StringRef value = isStep ? "step" : "";
    if (kind == Rule::Kind::Describe || (isStep && glob.contains('='))) {
      std::tie(glob, value) = glob.rsplit('=');
      glob = unquote(glob);
      value = unquote(value);
      if (value.empty()) return isStep ? "the step's kind is empty" : "the describer is missing";
    }
    if (kind == Rule::Kind::Describe) {
      for (const char* prefix : {"const ", "struct ", "class ", "union ", "enum "})
        glob.consume_front(prefix);
    }
    glob.consume_front("::");
    if (glob.empty()) return "the pattern is empty";
    if (kind != Rule::Kind::Source) {
      if (std::string fault = faultOfNameGlob(glob); !fault.empty()) return fault;
    }

    Rule rule{kind, kind == Rule::Kind::Source ? normalizeSourceGlob(glob) : glob.str(),
              value.str(), (keyword.name + "=" + glob + (value.empty() ? "" : "=") + value).str()};
    if (llvm::none_of(result_.rules, [&](const Rule& other) { return other.text == rule.text; }))
      result_.rules.push_back(std::move(rule));
    return {};
  }

  std::string parseList(llvm::StringRef name, llvm::StringRef folder) {
    if (name.empty()) return "the file's name is missing; write it as in 'list=autoprof.list'";
    llvm::SmallString<128> path;
    llvm::sys::fs::expand_tilde(name, path);
    if (llvm::sys::path::is_relative(path) && !folder.empty()) path = (folder + "/" + name).str();
    const auto isSameFile = [&](const ListFile& file) {
      return llvm::sys::fs::equivalent(file.path, path);
    };
    if (llvm::any_of(result_.listFiles, isSameFile)) return {};

    const auto file = llvm::MemoryBuffer::getFile(path);
    if (!file) {
      return ("cannot read '" + path + "': " + file.getError().message() +
              (llvm::sys::path::is_relative(path)
                   ? "; give an absolute path, since builds run the compiler in other folders"
                   : "; give the path of a text file with one rule a line"))
          .str();
    }
    const std::optional<std::string> text = decodeTextFile((*file)->getBuffer());
    if (!text) return ("'" + path + "' is not a text file; save it as UTF-8").str();
    result_.listFiles.push_back({path.str().str(), *text});

    unsigned number = 0;
    for (const llvm::StringRef line : llvm::split(*text, '\n')) {
      ++number;
      const llvm::StringRef rule = withoutComment(line);
      if (rule.empty() || rule.equals_insensitive("[autoprof]")) continue;
      const std::string fault = parseRule(rule, llvm::sys::path::parent_path(path));
      if (fault.empty()) continue;
      result_.errors.push_back(
          (path + ":" + llvm::Twine(number) + ": '" + rule + "': " + fault).str());
    }
    return {};
  }

  Rules result_;
};

}  // namespace

Rules parseRules(const std::vector<std::string>& arguments) {
  RuleParser parser;
  for (const std::string& argument : arguments) parser.parseArgument(argument);
  return parser.take();
}

bool isSelecting(const Rule& rule) {
  return rule.kind != Rule::Kind::Skip && rule.kind != Rule::Kind::Describe;
}

std::string listSelectingRules(const Rules& rules) {
  std::vector<llvm::StringRef> texts;
  for (const Rule& rule : rules.rules) {
    if (isSelecting(rule)) texts.emplace_back(rule.text);
  }
  return llvm::join(texts, "\n");
}

bool matchesGlob(const std::string& glob, const char* text) {
  // The comparison lets a name with brackets, such as `sum<int[4]>`, stand for itself.
  return glob == text || fnmatch(glob.c_str(), text, 0) == 0;
}

}  // namespace autoprof
