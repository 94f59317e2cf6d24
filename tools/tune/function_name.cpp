#include "tune/function_name.h"

#include <algorithm>
#include <cctype>

#include "support/text.h"

namespace autoprof {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool isNameCharacter(char character) {
  const auto byte = static_cast<unsigned char>(character);
  return std::isalnum(byte) || byte >= 0x80 || byte == '_' || byte == '$';
}

size_t endOfWord(std::string_view text, size_t at) {
  while (at < text.size() && isNameCharacter(text[at])) ++at;
  return at;
}

/// Whether template arguments, a label, an inner name or nothing comes next.
bool endsOwnName(std::string_view rest) {
  return rest.empty() || rest[0] == '<' || rest[0] == '[' || startsWith(rest, "::");
}

// Each of these gives the length of what starts the text, or kNone if that is something else.

size_t argumentsLength(std::string_view text) {
  int angles = 0;
  int brackets = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char character = text[at];
    if (character == '\'') {
      // A character may be any of the brackets.
      at = text.find('\'', at + (text.substr(at + 1, 1) == "\\" ? 3 : 2));
      if (at == kNone) break;
    } else if (character == '(' || character == '{') {
      ++brackets;
    } else if (character == ')' || character == '}') {
      --brackets;
    } else if (brackets == 0 && character == '<') {
      ++angles;
    } else if (brackets == 0 && character == '>' && --angles == 0) {
      return at + 1;
    }
  }
  return kNone;
}

size_t lambdaLength(std::string_view text) {
  const size_t colon = text.find(':');
  return colon == kNone ? kNone : endOfWord(text, colon + 1);
}

/// What follows the word `operator`.
size_t operatorLength(std::string_view text) {
  if (startsWith(text, "\"\"")) return endOfWord(text, 2);
  for (const std::string_view symbol : {"()", "[]", " new[]", " delete[]", " new", " delete"}) {
    if (startsWith(text, symbol) && endsOwnName(text.substr(symbol.size()))) return symbol.size();
  }
  if (startsWith(text, " ")) return std::min(text.find('['), text.size());
  // `operator<<int>` is an instance of `operator<`, and `operator+<int>` one of `operator+`.
  size_t length = std::min(text.find_first_not_of("+-*/%^&|~!=<>,"), text.size());
  while (length > 0 && !endsOwnName(text.substr(length))) --length;
  return length > 0 ? length : kNone;
}

size_t ownNameLength(std::string_view text) {
  if (startsWith(text, "lambda@")) return lambdaLength(text);
  const size_t word = endOfWord(text, startsWith(text, "~") ? 1 : 0);
  if (text.substr(0, word) != "operator") return word > 0 ? word : kNone;
  const size_t symbol = operatorLength(text.substr(word));
  return symbol == kNone ? kNone : word + symbol;
}

}  // namespace

std::optional<FunctionName> parseFunctionName(std::string_view rangeName) {
  FunctionName name;
  std::string_view rest = rangeName;
  std::string_view own;
  for (;;) {
    const size_t length = ownNameLength(rest);
    if (length == kNone) return std::nullopt;
    own = rest.substr(0, length);
    rest.remove_prefix(length);
    const size_t arguments = startsWith(rest, "<") ? argumentsLength(rest) : 0;
    if (arguments == kNone) return std::nullopt;
    name.skippedBy.push_back(name.bare.append(own));
    name.skippedBy.push_back(name.full.append(own).append(rest.substr(0, arguments)));
    rest.remove_prefix(arguments);
    if (!startsWith(rest, "::")) break;
    rest.remove_prefix(2);
    name.bare += "::";
    name.full += "::";
  }
  if (!rest.empty() && rest[0] != '[') return std::nullopt;
  // In `operator Box<int>` the arguments may be the type's or the function's.
  if (startsWith(own, "operator ") && own.find('<') != kNone) name.bare = name.full;
  return name;
}

std::string globFor(std::string_view name) {
  // The plugin takes these for a slip of the hand, unless the name shows that it may have them.
  const bool mayHavePunctuation = name.find("operator") != kNone || name.find('<') != kNone;
  const std::string_view unwritable = mayHavePunctuation ? "#" : "# ,;(=";
  std::string glob;
  for (const char character : name) {
    if (std::string_view("*?[\\").find(character) != kNone) glob += '\\';
    const bool isControl = static_cast<unsigned char>(character) < ' ';
    glob += isControl || unwritable.find(character) != kNone ? '?' : character;
  }
  return glob;
}

}  // namespace autoprof
