#include "capture/window.h"

#include <algorithm>
#include <utility>

#include "record/forwarder.h"
#include "record/page_supply.h"
#include "support/format.h"
#include "support/text.h"

namespace autoprof {

Window::Window(std::shared_ptr<const Options> options,
               const std::vector<std::unique_ptr<Source>>& sources)
    : options_(std::move(options)) {
  for (const auto& source : sources) {
    if (auto recording = source->prepare(*options_)) recordings_.push_back(std::move(recording));
  }
  // Recording through the warm-up registers sites, and shows how much memory to get ready.
  // An outside tool would keep those ranges.
  if (forwarder) return;
  beginLogWarmup();
  demandRanges();
}

void Window::demandRanges() {
  if (options_->shapes) demands_.emplace_back(Switch::Shapes);
  if (options_->activities.cpu) demands_.emplace_back(Switch::Ranges);
  if (options_->activities.nvtx && !forwarder) demands_.emplace_back(Switch::ForeignRanges);
}

void Window::open(Identity identity, LogHold::Form form) {
  identity_ = std::move(identity);
  lastStep_ = identity_.number;
  isOpen_ = true;
  for (const auto& recording : recordings_) recording->open();
  if (forwarder) demandRanges();
  if (!forwarder && form == LogHold::Form::Fixed) terminationGuard_.emplace(identity_.isWholeRun);
  hold_ = std::make_unique<LogHold>(kindForDump(), form);
}

Window::Window(const Window& rolling, const LogMark& since, Identity identity)
    : options_(rolling.options_), identity_(std::move(identity)), isOpen_(true) {
  lastStep_ = identity_.number;
  terminationGuard_.emplace(false);
  hold_ = std::make_unique<LogHold>(*rolling.hold_, since, kindForDump());
  for (const auto& recording : rolling.recordings_) {
    auto copy = recording->copy();
    if (copy) recordings_.emplace_back(std::move(copy))->forgetBefore(since.time.ticks);
  }
}

std::string_view Window::kindForDump() const {
  return identity_.followsSteps ? siteNamed(identity_.kind).name : "";
}

void Window::moveStart(const LogMark& mark, const std::string& stepKind) {
  hold_->moveStart(mark, stepKind);
  for (const auto& recording : recordings_) recording->forgetBefore(mark.time.ticks);
}

void Window::noteStep(std::string_view kind) {
  if (!forwarder) startPageSupply();
  countStep(kind);
}

void Window::countStep(std::string_view kind) {
  auto entry = std::find_if(stepCounts_.begin(), stepCounts_.end(),
                            [&](const auto& known) { return known.first == kind; });
  if (entry == stepCounts_.end()) entry = stepCounts_.emplace(entry, kind, 0);
  ++entry->second;
}

void Window::close(bool cutShort) {
  end_ = readAllClocks();
  hold_->close();
  Losses& losses = collected_.losses;
  LossCounts::take().reportSince(hold_->start().losses, losses);
  if (hold_->overwrittenChunks() > 0) {
    losses.add(kChunksOverwritten, hold_->overwrittenChunks());
    losses.notes.emplace_back("the buffer held only the end of the kept steps; raise buffer_mb");
  }
  cutShort_ = cutShort;
  stop();
}

void Window::abandon() {
  stop();
  // At once, as the window that takes its place may need the buffer.
  hold_.reset();
  terminationGuard_.reset();
}

void Window::stop() {
  stopRecordingRanges();
  if (!std::exchange(isOpen_, false)) return;
  std::for_each(recordings_.rbegin(), recordings_.rend(),
                [](auto& recording) { recording->close(); });
}

void Window::collect() {
  const TimeBase timeBase(hold_->start().time, end_);
  for (const auto& recording : recordings_) recording->collect(timeBase, collected_);
  recordings_.clear();
}

std::string Window::title() const {
  if (!identity_.title.empty()) return identity_.title;
  if (identity_.isWholeRun) return "the whole run";
  if (!identity_.followsSteps) return "capture " + quote(identity_.kind);
  const std::string kind = quote(identity_.kind);
  return lastStep_ == identity_.number
             ? format("step {} of {}", identity_.number, kind)
             : format("steps {}-{} of {}", identity_.number, lastStep_, kind);
}

std::string_view Window::ownStepKind() const {
  if (identity_.followsSteps) return identity_.kind;
  const auto most =
      std::max_element(stepCounts_.begin(), stepCounts_.end(),
                       [](const auto& a, const auto& b) { return a.second < b.second; });
  return most == stepCounts_.end() ? std::string_view() : most->first;
}

LogExcerpt Window::excerpt() const {
  return {hold_->view(),
          textOfSite,
          TimeBase(hold_->start().time, end_),
          options_->activities,
          options_->shapes,
          ownStepKind(),
          identity_.followsSteps ? lastStep_ : INT64_MAX};
}

}  // namespace autoprof
