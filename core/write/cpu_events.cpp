#include "write/cpu_events.h"

namespace autoprof {
namespace {

constexpr size_t kBatchSize = 256;

}  // namespace

void CpuEvents::add(uint32_t threadId, const Sample& sample) {
  const auto [stack, isNew] = stackIds_.try_emplace(sample.stack, stackIds_.size());
  if (isNew) writeStack(*sample.stack, stack->second);
  std::vector<Sample>& samples = batches_[threadId].samples;
  samples.push_back(sample);
  if (samples.size() == kBatchSize) writeSamples(threadId, samples);
}

void CpuEvents::add(uint32_t threadId, const ThreadInterval& interval) {
  std::vector<ThreadInterval>& intervals = batches_[threadId].intervals;
  intervals.push_back(interval);
  if (intervals.size() == kBatchSize) writeIntervals(threadId, intervals);
}

void CpuEvents::finish() {
  for (auto& [threadId, batch] : batches_) {
    if (!batch.samples.empty()) writeSamples(threadId, batch.samples);
    if (!batch.intervals.empty()) writeIntervals(threadId, batch.intervals);
  }
}

void CpuEvents::beginEvent(std::string_view name, uint32_t threadId) {
  out_.write(",\n", R"({"ph":"M","name":")", name, R"(","pid":)", placement_.processId,
             R"(,"tid":)", threadId, R"(,"ts":0,"args":{)");
}

void CpuEvents::writeStack(const CodeStack& stack, size_t id) {
  beginEvent(kCodeStackEvent, 0);
  out_.write(R"("id":)", id, R"(,"hot":)", stack.hotFrame,
             stack.inKernel ? R"(,"kernel":true)" : "");
  writeList(out_, R"(,"frames":[)", stack.frames, "]}}", [&](const CodeFrame& frame) {
    out_.write("[", Quoted{frame.function}, ",", Quoted{frame.file}, ",", frame.line, ",",
               Quoted{frame.module}, "]");
  });
}

void CpuEvents::writeSamples(uint32_t threadId, std::vector<Sample>& samples) {
  beginEvent(kSamplesEvent, threadId);
  writeList(out_, R"("samples":[)", samples, "]}}", [&](const Sample& sample) {
    out_.write("[", Micros{sample.time - placement_.base}, ",", Micros{sample.weight}, ",",
               stackIds_.at(sample.stack), "]");
  });
  samples.clear();
}

void CpuEvents::writeIntervals(uint32_t threadId, std::vector<ThreadInterval>& intervals) {
  beginEvent(kThreadStatesEvent, threadId);
  writeList(out_, R"("states":[)", intervals, "]}}", [&](const ThreadInterval& interval) {
    out_.write("[", Micros{interval.start - placement_.base}, ",",
               Micros{interval.end - interval.start}, R"(,")", nameOf(interval.state), R"("])");
  });
  intervals.clear();
}

}  // namespace autoprof
