#include "sources/nvtx/arguments.h"

#include <array>
#include <atomic>
#include <cstddef>

#include "log/attributes.h"
#include "log/sites.h"
#include "support/mutex.h"

namespace autoprof::nvtx {
namespace {

struct CategoryName {
  Domain domain;
  uint32_t category;
  std::string_view name;
  const CategoryName* next;
};

/// Newest first. They only grow, and so need no lock.
std::array<std::atomic<const CategoryName*>, 64> categoryNames;

std::atomic<const CategoryName*>& listFor(uint32_t category) {
  return categoryNames[category % categoryNames.size()];
}

const CategoryName* findCategory(Domain domain, uint32_t category) {
  const CategoryName* named = listFor(category).load(std::memory_order_acquire);
  while (named && (named->domain != domain || named->category != category)) named = named->next;
  return named;
}

void record(AttributeType type, std::string_view name, uint64_t bits, std::string_view text = {}) {
  recordDetail(attributeEntry(type, name, bits, text, AttributeOwner::PreviousEntry));
}

void recordPayload(const nvtxEventAttributes_t& event) {
  constexpr std::string_view kName = "payload";
  switch (event.payloadType) {
    case NVTX_PAYLOAD_TYPE_UNSIGNED_INT64:
      record(AttributeType::Unsigned, kName, event.payload.ullValue);
      break;
    case NVTX_PAYLOAD_TYPE_UNSIGNED_INT32:
      record(AttributeType::Unsigned, kName, event.payload.uiValue);
      break;
    case NVTX_PAYLOAD_TYPE_INT64:
      record(AttributeType::Integer, kName, event.payload.llValue);
      break;
    case NVTX_PAYLOAD_TYPE_INT32:
      record(AttributeType::Integer, kName, int64_t{event.payload.iValue});
      break;
    case NVTX_PAYLOAD_TYPE_DOUBLE:
      record(AttributeType::Real, kName, bitsOf(event.payload.dValue));
      break;
    case NVTX_PAYLOAD_TYPE_FLOAT:
      record(AttributeType::Real, kName, bitsOf(event.payload.fValue));
      break;
    default:
      break;
  }
}

}  // namespace

void nameCategory(Domain domain, uint32_t category, std::string_view name) {
  const CategoryName* known = findCategory(domain, category);
  if (known && known->name == name) return;
  const CriticalSection section;
  auto* named = new CategoryName{domain, category, siteNamed(name).name, listFor(category)};
  while (!listFor(category).compare_exchange_weak(named->next, named)) {
  }
}

void recordArguments(Domain domain, const nvtxEventAttributes_t* event) {
  if (!event || event->size < offsetof(nvtxEventAttributes_t, messageType)) return;
  recordPayload(*event);
  if (event->category == 0) return;
  if (const CategoryName* named = findCategory(domain, event->category)) {
    record(AttributeType::Text, "category", 0, named->name);
  } else {
    record(AttributeType::Unsigned, "category", event->category);
  }
}

}  // namespace autoprof::nvtx
