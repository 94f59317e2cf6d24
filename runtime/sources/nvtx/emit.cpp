// Speaks NVTX to an outside tool.

#include <nvtx3/nvToolsExt.h>

#include <optional>
#include <string>

#include "format/shape_packer.h"
#include "sources/nvtx/nvtx.h"

namespace autoprof {
namespace {

nvtxDomainHandle_t ownDomain = nullptr;

/// Null if the tool takes no registered strings.
nvtxStringHandle_t registeredName(const Site& site) {
  static char refused = 0;
  void* handle = site.registeredName.load(std::memory_order_acquire);
  if (!handle) {
    // Sites of one name share a registration. Threads that race here may repeat it, harmlessly.
    const Site& shared = siteNamed(site.name);
    handle = shared.registeredName.load(std::memory_order_acquire);
    if (!handle) handle = nvtxDomainRegisterStringA(ownDomain, std::string(site.name).c_str());
    if (!handle) handle = &refused;
    shared.registeredName.store(handle, std::memory_order_release);
    site.registeredName.store(handle, std::memory_order_release);
  }
  return handle == &refused ? nullptr : static_cast<nvtxStringHandle_t>(handle);
}

/// A message in NVTX's form.
class Event {
 public:
  explicit Event(std::string_view text) { setText(text); }
  /// A site's name is registered once.
  explicit Event(const Site& site) {
    attributes_.message.registered = registeredName(site);
    attributes_.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    if (!attributes_.message.registered) setText(site.name);
  }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;

  Event& withNumber(int64_t number) {
    attributes_.payloadType = NVTX_PAYLOAD_TYPE_INT64;
    attributes_.payload.llValue = number;
    return *this;
  }
  Event& withValue(double value) {
    attributes_.payloadType = NVTX_PAYLOAD_TYPE_DOUBLE;
    attributes_.payload.dValue = value;
    return *this;
  }

  void push() const { nvtxDomainRangePushEx(ownDomain, &attributes_); }
  nvtxRangeId_t start() const { return nvtxDomainRangeStartEx(ownDomain, &attributes_); }
  void mark() const { nvtxDomainMarkEx(ownDomain, &attributes_); }

 private:
  static nvtxEventAttributes_t emptyAttributes() {
    nvtxEventAttributes_t attributes{};
    attributes.version = NVTX_VERSION;
    attributes.size = sizeof attributes;
    return attributes;
  }

  void setText(std::string_view text) {
    text_ = text;
    attributes_.messageType = NVTX_MESSAGE_TYPE_ASCII;
    attributes_.message.ascii = text_.c_str();
  }

  std::string text_;
  nvtxEventAttributes_t attributes_ = emptyAttributes();
};

class NvtxWriter final : public EventWriter {
 public:
  bool beginRange(Lane& /*lane*/, const Site& site, const Description& description) override {
    const std::string shapes = shapesText(ShapePacker::unpack(description.shapes, textOfSite));
    if (description.label.empty() && shapes.empty()) {
      Event(site).push();
      return true;
    }
    std::string text(site.name);
    if (!description.label.empty()) text.append("[").append(description.label).append("]");
    if (!shapes.empty()) text.append("(").append(shapes).append(")");
    // Shapes are not registered: there may be no end to the values that arguments take.
    const Site* registered = shapes.empty() ? siteForRunTimeName(text) : nullptr;
    registered ? Event(*registered).push() : Event(text).push();
    return true;
  }

  void endRanges(Lane& lane, uint32_t depth) override {
    for (uint32_t open = lane.depth; open > depth; --open) nvtxDomainRangePop(ownDomain);
  }

  bool push(Lane& /*lane*/, Domain /*domain*/, uint64_t /*key*/, std::string_view name) override {
    Event(name).push();
    return true;
  }

  void pop(Lane& /*lane*/, uint64_t /*key*/) override { nvtxDomainRangePop(ownDomain); }

  bool mark(Lane& /*lane*/, Domain /*domain*/, std::string_view name) override {
    Event(name).mark();
    return true;
  }

  void counter(Lane& /*lane*/, std::string_view name, double value) override {
    Event(name).withValue(value).mark();
  }

  uint64_t beginStep(Lane& /*lane*/, const Step& step) override {
    Event event(step.kind);
    event.withNumber(step.number);
    // A tool may give a range the id 0.
    if (!step.hasScope) return event.start() + 1;
    event.push();
    return 0;
  }

  void leaveStepScope() override { nvtxDomainRangePop(ownDomain); }

  void endStep(Lane& /*lane*/, uint64_t handle) override {
    nvtxDomainRangeEnd(ownDomain, handle - 1);
  }
};

NvtxWriter writer;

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
      if (owner_.openWindows_++ == 0) owner_.range_ = Event(owner_.name_).start();
    }
    void close() override {
      if (--owner_.openWindows_ == 0) nvtxDomainRangeEnd(ownDomain, owner_.range_);
    }

   private:
    WindowRange& owner_;
  };

  const Site& name_ = siteNamed("window");
  int openWindows_ = 0;
  uint64_t range_ = 0;
};

}  // namespace

EventWriter* connectNvtxWriter() {
  ownDomain = nvtxDomainCreateA("autoprof");
  return &writer;
}

std::unique_ptr<Source> makeWindowRange() {
  return std::make_unique<WindowRange>();
}

}  // namespace autoprof
