// An outside NVTX tool that prints each call. Registered strings are shown in brackets.

#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <deque>
#include <string>

namespace {

const char* nameOf(nvtxDomainHandle_t domain) {
  return reinterpret_cast<const char*>(domain);
}

std::string textOf(const nvtxEventAttributes_t* event) {
  std::string text = event->message.ascii;  // a registered string's handle is its text
  if (event->messageType == NVTX_MESSAGE_TYPE_REGISTERED) text = "[" + text + "]";
  if (event->payloadType == NVTX_PAYLOAD_TYPE_INT64)
    text += " " + std::to_string(event->payload.llValue);
  if (event->payloadType == NVTX_PAYLOAD_TYPE_DOUBLE)
    text += " " + std::to_string(event->payload.dValue);
  return text;
}

char* keep(const char* text) {
  static auto& texts = *new std::deque<std::string>;
  return texts.emplace_back(text).data();
}

char* createDomain(const char* name) {
  std::printf("domain %s\n", name);
  return keep(name);
}

char* registerString(nvtxDomainHandle_t domain, const char* text) {
  std::fprintf(stderr, "%s: register %s\n", nameOf(domain), text);
  return keep(text);
}

int push(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event) {
  std::printf("%s: push %s\n", nameOf(domain), textOf(event).c_str());
  return -1;  // as nsys does
}

int pop(nvtxDomainHandle_t domain) {
  std::printf("%s: pop\n", nameOf(domain));
  return -1;
}

nvtxRangeId_t start(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event) {
  std::printf("%s: start %s\n", nameOf(domain), textOf(event).c_str());
  return reinterpret_cast<nvtxRangeId_t>(keep(textOf(event).c_str()));
}

void end(nvtxDomainHandle_t domain, nvtxRangeId_t range) {
  std::printf("%s: end %s\n", nameOf(domain), reinterpret_cast<const char*>(range));
}

void mark(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event) {
  std::printf("%s: mark %s\n", nameOf(domain), textOf(event).c_str());
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): NVTX looks for this name.
extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t getExportTable) {
  NvtxFunctionTable table = nullptr;
  static_cast<const NvtxExportTableCallbacks*>(getExportTable(NVTX_ETID_CALLBACKS))
      ->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, nullptr);
  const auto set = [&](int id, auto* function) {
    *table[id] = reinterpret_cast<NvtxFunctionPointer>(function);
  };
  set(NVTX_CBID_CORE2_DomainCreateA, createDomain);
  set(NVTX_CBID_CORE2_DomainRegisterStringA, registerString);
  set(NVTX_CBID_CORE2_DomainRangePushEx, push);
  set(NVTX_CBID_CORE2_DomainRangePop, pop);
  set(NVTX_CBID_CORE2_DomainRangeStartEx, start);
  set(NVTX_CBID_CORE2_DomainRangeEnd, end);
  set(NVTX_CBID_CORE2_DomainMarkEx, mark);
  return 1;
}
