// Events with extended payloads are recorded by their names, wherever those are.
//
// REQUIRES: nvtx-payloads
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %clangxx %plugin %cuda-includes %s -o program
// RUN: env AUTOPROF_STEPS=0 ./program
// RUN: %show-trace . | FileCheck %s --strict-whitespace --match-full-lines

#include <nvtx3/nvToolsExtPayload.h>

#include <cstddef>

struct Payload {
  const char* pointer;
  nvtxStringHandle_t registered;
  char embedded[4];
  int bytes;
};

static nvtxPayloadData_t describe(nvtxDomainHandle_t domain, const Payload& payload,
                                  nvtxPayloadSchemaEntry_t entry, uint64_t id = 0) {
  nvtxPayloadSchemaAttr_t schema{};
  schema.fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NAME | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
                     NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES |
                     (id ? NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID : 0);
  schema.name = "Transfer";
  schema.entries = &entry;
  schema.numEntries = 1;
  schema.schemaId = id;
  const uint64_t given = nvtxPayloadSchemaRegister(domain, &schema);
  return {id ? id : given, sizeof payload, &payload};
}

static nvtxPayloadSchemaEntry_t message(uint64_t type, size_t offset, size_t length = 0) {
  nvtxPayloadSchemaEntry_t entry{};
  entry.flags = NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE;
  entry.type = type;
  entry.offset = offset;
  entry.arrayOrUnionDetail = length;
  return entry;
}

//      CHECK:lost: none
// CHECK-NEXT:thread program
// CHECK-NEXT:  ProfilerStep#0
[[autoprof::step]] static void step(nvtxDomainHandle_t domain) {
  const Payload payload{
      "by pointer", nvtxDomainRegisterStringA(domain, "by handle"), {'f', 'u', 'l', 'l'}, -1};
  nvtxPayloadSchemaEntry_t number{};
  number.type = NVTX_PAYLOAD_ENTRY_TYPE_INT;
  number.offset = offsetof(Payload, bytes);
  const auto nameless = describe(domain, payload, number, NVTX_PAYLOAD_SCHEMA_ID_STATIC_START);
  const auto byPointer = describe(domain, payload, message(NVTX_PAYLOAD_ENTRY_TYPE_CSTRING, 0));
  const auto byHandle = describe(domain, payload,
                                 message(NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE,
                                         offsetof(Payload, registered)));
  const auto embedded = describe(
      domain, payload, message(NVTX_PAYLOAD_ENTRY_TYPE_CSTRING, offsetof(Payload, embedded), 4));

  // As NCCL does it: an ordinary event that points to its payload.
  // CHECK-NEXT:    allReduce
  nvtxEventAttributes_t event{};
  event.version = NVTX_VERSION;
  event.size = sizeof event;
  event.messageType = NVTX_MESSAGE_TYPE_ASCII;
  event.message.ascii = "allReduce";
  nvtxPayloadRangePush(domain, &event, nameless.schemaId, &payload, sizeof payload);

  // CHECK-NEXT:      by pointer
  // CHECK-NEXT:        full (mark)
  // CHECK-NEXT:        Transfer (mark)
  nvtxRangePushPayload(domain, &byPointer, 1);
  nvtxMarkPayload(domain, &embedded, 1);
  nvtxMarkPayload(domain, &nameless, 1);
  nvtxDomainRangePop(domain);
  nvtxRangePopPayload(domain, nullptr, 0);

  // CHECK:{{ +}}by handle
  nvtxRangeEndPayload(domain, nvtxRangeStartPayload(domain, &byHandle, 1), nullptr, 0);
}

int main() {
  nvtxDomainHandle_t domain = nvtxDomainCreateA("transport");
  if (!nvtxDomainIsEnabled(domain)) return 1;
  step(domain);
}
