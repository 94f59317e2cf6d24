// The API's arguments, metrics and flows.

#include "autoprof/autoprof.h"
#include "log/attributes.h"
#include "log/switches.h"

using namespace autoprof;

namespace {

[[gnu::noinline]] void recordSlowly(const Entry& entry) noexcept {
  guardedBriefly([&] { recordDetail(entry); });
}

[[gnu::always_inline]] inline void record(AttributeType type, const char* name, uint64_t bits,
                                          const char* text = nullptr) noexcept {
  if (!isOn(Switch::Ranges)) return;
  const Entry entry = attributeEntry(type, name ? name : "", bits, text ? text : "");
  if (!tryRecordAttribute(entry)) recordSlowly(Entry(entry));
}

}  // namespace

void autoprof_arg_int(const char* name, int64_t value) {
  record(AttributeType::Integer, name, static_cast<uint64_t>(value));
}

void autoprof_arg_uint(const char* name, uint64_t value) {
  record(AttributeType::Unsigned, name, value);
}

void autoprof_arg_double(const char* name, double value) {
  record(AttributeType::Real, name, bitsOf(value));
}

void autoprof_arg_text(const char* name, const char* value) {
  record(AttributeType::Text, name, 0, value);
}

void autoprof_metric(const char* name, double amount) {
  record(AttributeType::Metric, name, bitsOf(amount));
}

void autoprof_flow_begin(uint64_t id) {
  if (isOn(Switch::Ranges)) recordSlowly(flowEntry(FlowEnd::Source, id));
}

void autoprof_flow_end(uint64_t id) {
  if (isOn(Switch::Ranges)) recordSlowly(flowEntry(FlowEnd::Target, id));
}
