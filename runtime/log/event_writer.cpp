#include "log/event_writer.h"

namespace autoprof {
namespace {

class LogWriter final : public EventWriter {
 public:
  bool beginRange(Lane& lane, const Site& site, const Description& description) override {
    const bool isPlain = description.label.empty() && description.shapes.empty();
    const Tag tag = isPlain ? Tag::Begin : Tag::Described;
    return lane.append({tag, site.id, 0, 0, description.label, description.shapes},
                       Priority::Range);
  }

  void endRanges(Lane& lane, uint32_t depth) override {
    lane.append({Tag::End, depth + 1}, Priority::End);
  }

  bool push(Lane& lane, Domain domain, uint64_t key, std::string_view name) override {
    return lane.append({Tag::Push, domain, key, 0, name}, Priority::Range);
  }

  void pop(Lane& lane, uint64_t key) override { lane.append({Tag::Pop, 0, key}, Priority::End); }

  bool mark(Lane& lane, Domain domain, std::string_view name) override {
    return lane.append({Tag::Mark, domain, 0, 0, name}, Priority::Range);
  }

  void counter(Lane& lane, std::string_view name, double value) override {
    lane.append({Tag::Counter, 0, bitsOf(value), 0, name}, Priority::Range);
  }

  void detail(Lane& lane, const Entry& entry) override { lane.append(entry, Priority::Range); }

  uint64_t beginStep(Lane& lane, const Step& step) override {
    const Entry entry{step.isLoose ? Tag::LooseStep : Tag::ScopedStep,
                      step.site.id,
                      static_cast<uint64_t>(step.number),
                      static_cast<uint32_t>(step.serial),
                      step.kind.name,
                      step.shapes};
    return lane.append(entry, Priority::Step) ? step.serial : 0;
  }

  void endStep(Lane& lane, uint64_t serial) override {
    lane.append({Tag::StepEnd, 0, 0, static_cast<uint32_t>(serial)}, Priority::End);
  }
};

LogWriter logWriter;
EventWriter* chosen = &logWriter;

}  // namespace

EventWriter& eventWriter() {
  return *chosen;
}

void chooseEventWriter(EventWriter& writer) {
  chosen = &writer;
}

}  // namespace autoprof
