#include "model/operator_name.h"

#include "support/text.h"

namespace autoprof {
namespace {

/// Takes the label and all after it off the text, if what follows the label starts with `opening`.
std::string_view takeLastList(std::string_view& text, std::string_view label,
                              std::string_view opening) {
  const size_t at = text.rfind(label);
  if (at == std::string_view::npos) return {};
  const std::string_view list = text.substr(at + label.size());
  if (!startsWith(list, opening)) return {};
  text = text.substr(0, at);
  return list;
}

std::optional<int64_t> takeLastNumber(std::string_view& text, std::string_view label) {
  const size_t digits = text.find_last_not_of("0123456789") + 1;
  if (!endsWith(text.substr(0, digits), label)) return std::nullopt;
  const std::optional<int64_t> number = parseInteger(text.substr(digits));
  if (!number || *number == INT64_MAX) return std::nullopt;
  text = text.substr(0, digits - label.size());
  return number;
}

}  // namespace

std::optional<OperatorName> OperatorName::parse(std::string_view text) {
  if (text.find('=') == std::string_view::npos) return std::nullopt;
  OperatorName parts;
  parts.name = text;
  parts.inputIds = takeLastList(parts.name, ", input_op_ids = ", "[(");
  parts.sizes = takeLastList(parts.name, ", sizes = ", "[[");
  parts.id = takeLastNumber(parts.name, ", op_id = ");
  parts.sequence = takeLastNumber(parts.name, ", seq = ");
  if (parts.name.empty() || parts.name.size() == text.size()) return std::nullopt;
  return parts;
}

std::string OperatorName::withSizes(std::string_view name, const Shapes& inputs) {
  std::string text(name);
  for (const Parameter& input : inputs) {
    text += &input == inputs.data() ? ", sizes = [[" : "], [";
    for (size_t i = 0; i < input.dims.size(); ++i) {
      text.append(i > 0 ? ", " : "").append(std::to_string(input.dims[i]));
    }
  }
  return inputs.empty() ? text : text + "]]";
}

Shapes OperatorName::shapes() const {
  Shapes shapes;
  // A list that was cut with a long name keeps its whole items.
  for (size_t open = 0, close = 0; (open = sizes.find('[', close + 1)) != std::string_view::npos &&
                                   (close = sizes.find(']', open)) != std::string_view::npos;) {
    Parameter& parameter = shapes.emplace_back();
    for (const std::string_view dim : splitList(sizes.substr(open + 1, close - open - 1))) {
      parameter.dims.push_back(parseInteger(dim).value_or(0));
    }
    parameter.hasDims = !parameter.dims.empty();
  }
  return shapes;
}

Attributes OperatorName::attributes() const {
  Attributes attributes;
  if (sequence) attributes.arguments["seq"] = *sequence;
  if (id) attributes.arguments["op_id"] = *id;
  if (!inputIds.empty()) attributes.arguments["input_op_ids"] = std::string(inputIds);
  return attributes;
}

}  // namespace autoprof
