// The least that a source takes. It makes up a device that does one job in each step, and that
// tells of the job only later, as a real one would.
#include "sources/source.h"

#include <mutex>

#include "log/attributes.h"
#include "log/source_lanes.h"

namespace autoprof::example {
namespace {

class ExampleSource final : public Source {
 public:
  std::unique_ptr<Recording> prepare(const Options& /*window*/) override {
    return std::make_unique<WindowRecording>(*this);
  }

  void onStep() override { finishJob(/*beginsNext=*/true); }

 private:
  class WindowRecording final : public Recording {
   public:
    explicit WindowRecording(ExampleSource& source) : source_(source) {}

    void collect(const TimeBase& window, Collected& out) override {
      source_.finishJob(/*beginsNext=*/false, window.endTicks());
      out.losses.notes.emplace_back("the example's device is made up");
    }

   private:
    ExampleSource& source_;
  };

  /// The job waits and then runs, in the middle of the time since its step began.
  void finishJob(bool beginsNext, Ticks end = now()) {
    const std::lock_guard lock(mutex_);
    if (jobStart_ != 0 && jobStart_ < end) {
      const auto at = [&](Ticks eighths) { return jobStart_ + (end - jobStart_) * eighths / 8; };
      ++jobCount_;
      queue_.addRange("wait", at(4), at(5), {flowEntry(FlowEnd::Source, jobCount_)});
      engine_.addRange("transfer", at(6), at(7),
                       {attributeEntry(AttributeType::Text, "peer", 0, "<node 2>"),
                        attributeEntry(AttributeType::Metric, "packets", bitsOf(25)),
                        flowEntry(FlowEnd::Target, jobCount_)});
      jobStart_ = 0;
    }
    if (beginsNext) jobStart_ = end;
  }

  std::mutex mutex_;
  Track queue_{"example queue"};
  Track engine_{"example engine"};
  Ticks jobStart_ = 0;
  uint64_t jobCount_ = 0;
};

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): the generated list of sources declares it.
std::unique_ptr<Source> makeSource(const Options& /*window*/, SourceHost& /*host*/) {
  return std::make_unique<ExampleSource>();
}

}  // namespace autoprof::example
