// Speaks NVTX to an outside tool.

#include <nvtx3/nvToolsExt.h>

#include <string>

#include "sources/nvtx/nvtx.h"

namespace autoprof {
namespace {

nvtxDomainHandle_t ownDomain() {
  static auto* const domain = nvtxDomainCreateA("autoprof");
  return domain;
}

/// Null if the tool takes no registered strings.
nvtxStringHandle_t registeredName(const Site& site) {
  static char refused = 0;
  void* handle = site.registeredName.load(std::memory_order_acquire);
  if (!handle) {
    // Sites of one name share a registration. Threads that race here may repeat it, harmlessly.
    const Site& shared = siteNamed(site.name);
    handle = shared.registeredName.load(std::memory_order_acquire);
    if (!handle) handle = nvtxDomainRegisterStringA(ownDomain(), std::string(site.name).c_str());
    if (!handle) handle = &refused;
    shared.registeredName.store(handle, std::memory_order_release);
    site.registeredName.store(handle, std::memory_order_release);
  }
  return handle == &refused ? nullptr : static_cast<nvtxStringHandle_t>(handle);
}

/// A message in NVTX's form.
class Event {
 public:
  explicit Event(const Forwarder::Message& message) {
    attributes_.version = NVTX_VERSION;
    attributes_.size = sizeof attributes_;
    if (auto* const name = message.site ? registeredName(*message.site) : nullptr) {
      attributes_.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
      attributes_.message.registered = name;
    } else {
      text_ = message.site ? message.site->name : message.text;
      attributes_.messageType = NVTX_MESSAGE_TYPE_ASCII;
      attributes_.message.ascii = text_.c_str();
    }
    if (message.number) {
      attributes_.payloadType = NVTX_PAYLOAD_TYPE_INT64;
      attributes_.payload.llValue = *message.number;
    }
  }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;

  void setValue(double value) {
    attributes_.payloadType = NVTX_PAYLOAD_TYPE_DOUBLE;
    attributes_.payload.dValue = value;
  }
  const nvtxEventAttributes_t* attributes() const { return &attributes_; }

 private:
  std::string text_;
  nvtxEventAttributes_t attributes_{};
};

class NvtxForwarder final : public Forwarder {
 public:
  void push(const Message& message) override {
    nvtxDomainRangePushEx(domain_, Event(message).attributes());
  }
  void pop() override { nvtxDomainRangePop(domain_); }

  uint64_t start(const Message& message) override {
    return nvtxDomainRangeStartEx(domain_, Event(message).attributes());
  }
  void end(uint64_t range) override { nvtxDomainRangeEnd(domain_, range); }

  void mark(std::string_view name) override {
    nvtxDomainMarkEx(domain_, Event({nullptr, name, {}}).attributes());
  }
  void counter(std::string_view name, double value) override {
    Event event({nullptr, name, {}});
    event.setValue(value);
    nvtxDomainMarkEx(domain_, event.attributes());
  }

 private:
  nvtxDomainHandle_t domain_ = ownDomain();
};

/// Windows that overlap share one range, as nsys would end its capture with the first to close.
/// It is a start/end range, since a window need not nest or end on the thread where it began.
class WindowRange final : public Source {
 public:
  std::unique_ptr<Recording> prepare(const Options& /*window*/) override {
    return std::make_unique<Share>(*this);
  }
  void afterForkInChild() override { openWindows_ = 0; }

 private:
  class Share final : public Recording {
   public:
    explicit Share(WindowRange& owner) : owner_(owner) {}

    void open() override {
      if (owner_.openWindows_++ == 0) owner_.range_ = owner_.nvtx_.start({&owner_.name_, {}, {}});
    }
    void close() override {
      if (--owner_.openWindows_ == 0) owner_.nvtx_.end(owner_.range_);
    }

   private:
    WindowRange& owner_;
  };

  NvtxForwarder nvtx_;
  const Site& name_ = siteNamed("window");
  int openWindows_ = 0;
  uint64_t range_ = 0;
};

}  // namespace

std::unique_ptr<Forwarder> makeNvtxForwarder() {
  return std::make_unique<NvtxForwarder>();
}

std::unique_ptr<Source> makeWindowRange() {
  return std::make_unique<WindowRange>();
}

}  // namespace autoprof
