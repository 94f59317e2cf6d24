#include "format/shapes.h"

namespace autoprof {

std::string shapesText(const Shapes& shapes) {
  std::string text;
  for (const Parameter& parameter : shapes) {
    if (!parameter.hasDims && parameter.value.empty()) continue;
    if (!text.empty()) text += ", ";
    if (!parameter.name.empty()) text.append(parameter.name).append("=");
    if (!parameter.hasDims) {
      text += parameter.value;
      continue;
    }
    text += '[';
    for (size_t i = 0; i < parameter.dims.size(); ++i) {
      text.append(i > 0 ? ", " : "").append(std::to_string(parameter.dims[i]));
    }
    text += ']';
  }
  return text;
}

}  // namespace autoprof
