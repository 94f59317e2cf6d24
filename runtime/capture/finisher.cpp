#include "capture/finisher.h"

#include <system_error>

#include "capture/save.h"
#include "record/describer.h"
#include "record/forwarder.h"
#include "record/scope.h"
#include "support/format.h"
#include "support/log.h"
#include "support/process.h"
#include "support/text.h"

namespace autoprof {
namespace {

const char* wayOutOf(int writeError) {
  if (writeError == EMFILE || writeError == ENFILE) return "raise ulimit -n";
  if (writeError == EFBIG) return "raise ulimit -f, or record less";
  return R"(set dir to a folder with room, as in AUTOPROF_DIR="/tmp/traces")";
}

void sayRecorded(const Window& window) {
  std::string why = window.cutShort() ? ", cut short by exit" : "";
  if (const auto& slow = window.identity().slowStep) {
    why = ", as " + describeSlowStep(*slow, window.ownStepKind());
  }
  say(format("recorded {}{}", window.title(), why));
}

void announceTrace(const std::string& path, const Options& options, const Settings& settings) {
  if (settings.traceReady) settings.traceReady(path);
  if (options.onTraceReady.empty()) return;
  if (const auto fault = runCommand(options.onTraceReady, path)) {
    say(format("on_trace_ready={} {}; the files are kept", quote(options.onTraceReady), *fault));
  }
}

}  // namespace

void Finisher::save(std::shared_ptr<Window> window, std::shared_ptr<const Options> options,
                    std::shared_ptr<const Settings> settings) {
  ++waiting_;
  collector_.post([this, window = std::move(window), options = std::move(options),
                   settings = std::move(settings)]() mutable {
    if (!options->quiet) sayRecorded(*window);
    window->collect();
    writer_.post([this, window = std::move(window), options, settings]() mutable {
      const SavedPaths paths = forwarder ? SavedPaths() : write(*window, *options, *settings);
      const bool isAnnounced = !paths.empty() && !window->identity().isRemote;
      std::promise<SavedPaths> saved = std::move(window->saved);
      // The buffer is free again before the user's code, which may be slow, is called.
      window.reset();
      --waiting_;
      if (isAnnounced) announceTrace(paths.front(), *options, *settings);
      saved.set_value(paths);
    });
  });
}

void Finisher::saveUrgently(std::shared_ptr<Window> window, std::shared_ptr<const Options> options,
                            std::shared_ptr<const Settings> settings) {
  if (window->usesSources()) {
    // This thread may be inside the CUDA driver or CUPTI, and so must call neither.
    constexpr std::chrono::seconds kPatience{15};
    const std::future<SavedPaths> saved = window->saved.get_future();
    save(std::move(window), std::move(options), std::move(settings));
    saved.wait_for(kPatience);
    return;
  }
  const SavedPaths paths = write(*window, *options, *settings);
  if (!paths.empty()) {
    const Muted muted;
    announceTrace(paths.front(), *options, *settings);
  }
}

void Finisher::discard(std::shared_ptr<Window> window) {
  window->abandon();
  collector_.post([window = std::move(window)] { window->saved.set_value({}); });
}

void Finisher::waitUntilIdle() {
  collector_.waitUntilIdle();
  writer_.waitUntilIdle();
}

void Finisher::addNotes(Losses& losses, const Options& options) const {
  for (const std::string& rule : rules_.unused()) {
    losses.notes.push_back("the rule " + quote(rule) +
                           " selected nothing that ran while recording");
  }
  if (options.shapes && !Describer::anyShapesSeen()) {
    losses.notes.emplace_back(
        "shapes is on, but none were compiled into the ranges that ran; compile with "
        "-fplugin-arg-autoprof-shapes");
  }
}

SavedPaths Finisher::write(Window& window, const Options& options, const Settings& settings) const {
  addNotes(window.collected().losses, options);
  try {
    return saveWindow(window, options, settings);
  } catch (const std::system_error& error) {
    if (window.identity().isRemote) {
      // The client is told, and the process's own windows go on.
      std::exchange(window.saved, {}).set_exception(std::current_exception());
      return {};
    }
    standDown(format("{}; {}", error.what(), wayOutOf(error.code().value())).c_str());
    return {};
  }
}

}  // namespace autoprof
