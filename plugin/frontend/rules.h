// The selection rules, from the plugin's arguments and from list files.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <string>
#include <vector>

namespace autoprof {

struct Rule {
  enum class Kind { Range, Step, StepBegin, StepEnd, Source, Skip, Describe };

  Kind kind;
  std::string glob;
  /// A step's kind, or a describer's name.
  std::string value;
  /// The one spelling by which the runtime and the remarks know the rule.
  std::string text;
};

struct ListFile {
  std::string path;
  std::string contents;
};

struct Rules {
  enum class Shapes { Default, All, None };

  std::vector<Rule> rules;
  Shapes shapes = Shapes::Default;
  std::vector<ListFile> listFiles;
  /// Whole messages, each of which names its argument or line.
  std::vector<std::string> errors;
};

/// Each argument is what follows `-fplugin-arg-autoprof-`.
Rules parseRules(const std::vector<std::string>& arguments);

/// Whether the rule can add a site.
bool isSelecting(const Rule& rule);

/// The texts of those that can, one a line.
std::string listSelectingRules(const Rules& rules);

/// Matches the whole text as the shell would, except that `*` also matches `/`.
bool matchesGlob(const std::string& glob, const char* text);

}  // namespace autoprof
