#include "read/xla_events.h"

#include <algorithm>

#include "support/format.h"
#include "support/text.h"

namespace autoprof {
namespace {

constexpr int64_t kMostRuns = int64_t{1} << 48U;

/// The value of a key in "regs:32 grid:8,1,1".
std::string_view fieldIn(std::string_view details, std::string_view key) {
  for (size_t at = details.find(key); at != std::string::npos; at = details.find(key, at + 1)) {
    if (at > 0 && details[at - 1] != ' ') continue;
    const std::string_view value = details.substr(at + key.size());
    return value.substr(0, value.find(' '));
  }
  return {};
}

std::array<uint32_t, 3> extentIn(std::string_view text) {
  std::array<uint32_t, 3> extent{};
  for (uint32_t& size : extent) {
    size = leadingNumber(text);
    const size_t comma = text.find(',');
    text = comma == std::string_view::npos ? "" : text.substr(comma + 1);
  }
  return extent;
}

/// As PyTorch names it, so that "MemcpyH2D" from pageable memory is known for what it is.
std::string copyName(std::string_view name, std::string_view details) {
  constexpr std::string_view kPrefix = "Memcpy";
  if (!startsWith(name, kPrefix) || name.size() != kPrefix.size() + 3 || name[7] != '2')
    return std::string(name);
  std::string text = format("Memcpy {}to{}", name[6], name[8]);
  const std::string_view from = fieldIn(details, "kind_src:");
  const std::string_view to = fieldIn(details, "kind_dst:");
  if (from.empty() || to.empty()) return text;
  return format("{} ({}{} -> {}{})", text, upperCase(from.substr(0, 1)), from.substr(1),
                upperCase(to.substr(0, 1)), to.substr(1));
}

void describeTransfer(std::string_view key, std::string_view details, GpuWork& work) {
  work.type = key == "memcpy_details" ? GpuWork::Type::Copy : GpuWork::Type::Fill;
  const std::string_view size = fieldIn(details, "size:");
  work.bytes =
      std::min(leadingNumber<uint64_t>(size.empty() ? fieldIn(details, "num_bytes:") : size),
               StoredTrace::kMostBytes);
}

}  // namespace

void XlaEvents::add(const ChromeEvent& event, StoredRange& range) {
  Extra extra;
  GpuWork work;
  std::string name(event.args->size > 1 ? event.name : "");
  bool hasDetails = false;
  for (const Json& argument : *event.args) {
    const std::string_view key = argument.key;
    const std::string_view text = argument.text;
    if (key == "step_num") {
      if (const auto number = argument.integer()) makeStep(event, *number, range);
    } else if (key == "correlation_id") {
      // Here 0 is an id like any other.
      extra.correlation = std::max<int64_t>(argument.integer().value_or(-1), -1) + 1;
    } else if (key == "run_id") {
      const int64_t run = argument.integer().value_or(-1);
      extra.isRun = run >= 0 && run < kMostRuns && event["correlation_id"].isNull();
      if (extra.isRun) {
        extra.correlation =
            (run + 1) * kDevicesPerRun + integerOf(event["device_ordinal"]) % kDevicesPerRun;
      }
    } else if (key == "kernel_details") {
      hasDetails = true;
      work.kernel = {extentIn(fieldIn(text, "grid:")), extentIn(fieldIn(text, "block:")),
                     leadingNumber(fieldIn(text, "regs:")),
                     leadingNumber(fieldIn(text, "static_shared:")) +
                         leadingNumber(fieldIn(text, "dynamic_shared:"))};
    } else if (key == "memcpy_details" || key == "memset_details") {
      hasDetails = true;
      describeTransfer(key, text, work);
      if (work.type == GpuWork::Type::Copy) name = copyName(event.name, text);
      extra.isAsync = fieldIn(text, "async:") == "1";
    } else if (key == "cuda_graph_id") {
      work.graphId = integerOf(argument);
    }
  }
  if (!hasDetails && extra.correlation == 0) return;
  work.name = name;
  if (hasDetails) extra.details = trace_.detailsIdOf(work);
  extra.order = range.order;
  extras_.push_back(extra);
}

void XlaEvents::makeStep(const ChromeEvent& event, int64_t number, StoredRange& range) {
  // XProf's conversion appends the number to the name.
  std::string_view kind = event.name;
  const std::string suffix = format(" {}", number);
  if (endsWith(kind, suffix)) kind.remove_suffix(suffix.size());
  if (kind.empty() || parseInteger(kind)) kind = kOwnStepName;
  range.type = trace_.types.intern(kind, Category::Step).index;
  range.number = number;
}

}  // namespace autoprof
