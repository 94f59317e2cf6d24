#include "format/torch_entries.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "support/format.h"

namespace autoprof {
namespace {

Word takeWord(std::string_view& bytes) {
  Word word = 0;
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&word), sizeof word));
  return word;
}

struct Input {
  Word head;
  std::string_view body;
};

Input takeInput(std::string_view& bytes) {
  const Word head = takeWord(bytes);
  const std::string_view body = bytes.substr(0, wordsOfTorchInput(head) * sizeof(Word));
  bytes.remove_prefix(body.size());
  return {head, body};
}

/// PyTorch ends a whole number with a point.
std::string realText(double value) {
  const bool isWhole = std::abs(value) < 1e10 && value == std::trunc(value);
  return isWhole ? format("{:.0f}.", value) : format("{:.17g}", value);
}

std::string scalarText(Input scalar) {
  const Word word = takeWord(scalar.body);
  switch (kindOfTorchInput(scalar.head)) {
    case TorchInput::Integer:
      return std::to_string(static_cast<int64_t>(word));
    case TorchInput::Real:
      return realText(doubleOf(word));
    case TorchInput::Boolean:
      return word != 0 ? "True" : "False";
    case TorchInput::Complex: {
      const double imaginary = doubleOf(takeWord(scalar.body));
      return realText(doubleOf(word)) + (imaginary < 0 ? "-" : "+") +
             realText(std::abs(imaginary)) + 'j';
    }
    default:
      return {};
  }
}

std::string sizesText(Input tensor) {
  std::string text = "[";
  while (!tensor.body.empty()) {
    if (text.size() > 1) text += ',';
    text += std::to_string(static_cast<int64_t>(takeWord(tensor.body)));
  }
  return text + ']';
}

std::string listText(Input list, std::string (*textOf)(Input), std::string_view separator) {
  std::string text = "[";
  while (!list.body.empty()) {
    text += textOf(takeInput(list.body));
    if (!list.body.empty()) text += separator;
  }
  return text + ']';
}

Parameter parameterOf(Input input, const SiteLookup& sites) {
  Parameter parameter;
  switch (kindOfTorchInput(input.head)) {
    case TorchInput::Tensor:
      parameter.type = sites(dtypeOfTorchInput(input.head) & kLargestSubject).name;
      parameter.hasDims = !input.body.empty();
      while (!input.body.empty()) {
        parameter.dims.push_back(static_cast<int64_t>(takeWord(input.body)));
      }
      break;
    case TorchInput::ScalarList:
      parameter.type = "ScalarList";
      parameter.value = listText(input, scalarText, ", ");
      break;
    case TorchInput::TensorList:
      parameter.type = kTensorListType;
      if (!input.body.empty()) parameter.value = listText(input, sizesText, ",");
      break;
    default:
      parameter.value = scalarText(input);
      if (!parameter.value.empty()) parameter.type = "Scalar";
  }
  return parameter;
}

}  // namespace

TorchCall torchCallIn(std::string_view details) {
  TorchCall call;
  if (details.size() >= sizeof call) details.copy(reinterpret_cast<char*>(&call), sizeof call);
  // One is added to it, and a damaged file may hold anything.
  if (call.sequence < 0 || call.sequence == INT64_MAX) call.sequence = -1;
  return call;
}

std::string_view torchInputsIn(std::string_view details) {
  return details.substr(std::min(details.size(), sizeof(TorchCall)));
}

Shapes unpackTorchInputs(std::string_view inputs, const SiteLookup& sites) {
  Shapes shapes;
  while (!inputs.empty()) shapes.push_back(parameterOf(takeInput(inputs), sites));
  return shapes;
}

}  // namespace autoprof
