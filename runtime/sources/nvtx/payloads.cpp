// NVTX's payload extension, in which an event's name is a field of a struct that a schema
// describes. Only the name is recorded.

// The headers of CUDA 12 lack the extension.
#if __has_include(<nvtx3/nvToolsExtPayload.h>)

#include <nvtx3/nvToolsExtPayload.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <optional>

#include "sources/nvtx/callbacks.h"
#include "sources/nvtx/foreign_ranges.h"

namespace autoprof::nvtx {
namespace {

/// Where a payload holds its event's name.
struct NameField {
  enum class Form { Registered, Pointer, Inline };
  Form form;
  size_t offset;
  size_t capacity;  ///< of an inline string; 0 if it runs to the payload's end
};

struct Schema {
  Domain domain;
  uint64_t id;
  std::string_view name;
  std::optional<NameField> nameField;
  const Schema* next;
};

/// A program has few, registered once, and a list needs no lock.
std::atomic<const Schema*> schemas{nullptr};
std::atomic<uint64_t> nextId{NVTX_PAYLOAD_SCHEMA_ID_DYNAMIC_START};

bool has(const nvtxPayloadSchemaAttr_t& schema, uint64_t field) {
  return (schema.fieldMask & field) != 0;
}

bool isNarrowString(uint64_t type) {
  return type == NVTX_PAYLOAD_ENTRY_TYPE_CSTRING || type == NVTX_PAYLOAD_ENTRY_TYPE_CSTRING_UTF8;
}

std::optional<NameField> asNameField(const nvtxPayloadSchemaEntry_t& entry) {
  using Form = NameField::Form;
  if (entry.type == NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE)
    return NameField{Form::Registered, entry.offset, 0};
  if (!isNarrowString(entry.type)) return std::nullopt;

  const uint64_t layout =
      entry.flags & (NVTX_PAYLOAD_ENTRY_FLAG_IS_ARRAY | NVTX_PAYLOAD_ENTRY_FLAG_OFFSET_FROM_BASE |
                     NVTX_PAYLOAD_ENTRY_FLAG_OFFSET_FROM_HERE);
  if (layout != 0 && layout != NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_FIXED_SIZE &&
      layout != NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_ZERO_TERMINATED)
    return std::nullopt;
  const bool isPointer = entry.flags & NVTX_PAYLOAD_ENTRY_FLAG_POINTER;
  if (layout == 0 && entry.arrayOrUnionDetail == 0)
    return NameField{Form::Pointer, entry.offset, 0};
  return NameField{isPointer ? Form::Pointer : Form::Inline, entry.offset,
                   entry.arrayOrUnionDetail};
}

std::optional<NameField> findNameField(const nvtxPayloadSchemaAttr_t& schema) {
  if (!has(schema, NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES) || !schema.entries) return std::nullopt;
  const size_t count =
      has(schema, NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES) ? schema.numEntries : 0;
  for (size_t i = 0; count ? i < count : schema.entries[i].type != 0; ++i) {
    const nvtxPayloadSchemaEntry_t& entry = schema.entries[i];
    // A later entry with no offset would need the layout of all before it.
    if (entry.flags & NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE && (i == 0 || entry.offset != 0))
      return asNameField(entry);
  }
  return std::nullopt;
}

std::string_view read(const NameField& field, const nvtxPayloadData_t& data) {
  if (!data.payload || field.offset >= data.size) return {};
  const char* start = static_cast<const char*>(data.payload) + field.offset;
  size_t room = data.size - field.offset;
  if (field.form != NameField::Form::Inline) {
    void* pointer = nullptr;
    if (room >= sizeof pointer) std::memcpy(&pointer, start, sizeof pointer);
    if (!pointer || field.form == NameField::Form::Registered)
      return textOf(static_cast<nvtxStringHandle_t>(pointer));
    start = static_cast<const char*>(pointer);
    room = PTRDIFF_MAX;
  }
  return {start, strnlen(start, field.capacity ? std::min(field.capacity, room) : room)};
}

/// The message if a payload has one, and else a schema's name.
std::string_view nameIn(Domain domain, const nvtxPayloadData_t* payloads, size_t count) {
  std::string_view schemaName = "NVTX payload";
  for (size_t i = 0; payloads && i < count; ++i) {
    const Schema* schema = schemas.load(std::memory_order_acquire);
    while (schema && (schema->id != payloads[i].schemaId || schema->domain != domain))
      schema = schema->next;
    if (schema && schema->nameField) return read(*schema->nameField, payloads[i]);
    if (schema && !schema->name.empty()) schemaName = schema->name;
  }
  return schemaName;
}

uint64_t onRegisterSchema(nvtxDomainHandle_t domain, const nvtxPayloadSchemaAttr_t* given) {
  if (!given) return 0;
  return registration([&] {
    const bool bringsId = has(*given, NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID) && given->schemaId;
    const uint64_t id = bringsId ? given->schemaId : nextId++;
    const char* name = has(*given, NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NAME) ? given->name : nullptr;
    auto* schema = new Schema{domainOf(domain), id, siteNamed(textOf(name)).name,
                              findNameField(*given), schemas};
    while (!schemas.compare_exchange_weak(schema->next, schema)) {
    }
    return id;
  });
}

void onMark(nvtxDomainHandle_t handle, const nvtxPayloadData_t* payloads, size_t count) {
  callback([&] { recordMark(domainOf(handle), nameIn(domainOf(handle), payloads, count)); });
}

int onPush(nvtxDomainHandle_t handle, const nvtxPayloadData_t* payloads, size_t count) {
  callback([&] { push(domainOf(handle), nameIn(domainOf(handle), payloads, count)); });
  return kNoDepth;
}

int onPop(nvtxDomainHandle_t handle, const nvtxPayloadData_t* /*payloads*/, size_t /*count*/) {
  callback([&] { pop(domainOf(handle)); });
  return kNoDepth;
}

nvtxRangeId_t onStart(nvtxDomainHandle_t handle, const nvtxPayloadData_t* payloads, size_t count) {
  return callback(
      [&] { return start(domainOf(handle), nameIn(domainOf(handle), payloads, count)); });
}

void onEnd(nvtxDomainHandle_t /*handle*/, nvtxRangeId_t range,
           const nvtxPayloadData_t* /*payloads*/, size_t /*count*/) {
  callback([&] { end(range); });
}

/// Always, because callers keep the answer and a window may open later. NVTX 3.2.0 and 3.2.1 go
/// wrong with a tool that leaves this out.
uint8_t onDomainIsEnabled(nvtxDomainHandle_t /*handle*/) {
  return 1;
}

void installCallbacks(const nvtxExtModuleSegment_t& segment) {
  const auto set = [&](size_t slot, auto* function) {
    if (slot < segment.slotCount)
      segment.functionSlots[slot] = reinterpret_cast<intptr_t>(function);
  };
  set(NVTX3EXT_CBID_nvtxPayloadSchemaRegister, onRegisterSchema);
  set(NVTX3EXT_CBID_nvtxMarkPayload, onMark);
  set(NVTX3EXT_CBID_nvtxRangePushPayload, onPush);
  set(NVTX3EXT_CBID_nvtxRangePopPayload, onPop);
  set(NVTX3EXT_CBID_nvtxRangeStartPayload, onStart);
  set(NVTX3EXT_CBID_nvtxRangeEndPayload, onEnd);
  set(NVTX3EXT_CBID_nvtxDomainIsEnabled, onDomainIsEnabled);
}

}  // namespace
}  // namespace autoprof::nvtx

// NOLINTNEXTLINE(readability-identifier-naming): NVTX looks for this name.
extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtxExtension(
    nvtxExtModuleInfo_t* module) {
  // The calls of other extensions, and of versions whose structs may differ, do nothing.
  if (module->moduleId == NVTX_EXT_PAYLOAD_MODULEID &&
      module->compatId == NVTX_EXT_PAYLOAD_COMPATID && module->segmentsCount > 0)
    autoprof::nvtx::installCallbacks(module->segments[0]);
  return 1;
}

#endif
