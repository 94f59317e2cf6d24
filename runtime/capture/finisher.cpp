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
    if (!options->quiet) {
      say(format("recorded {}{}", window->title(),
                 window->cutShort() ? ", cut short by exit" : ""));
    }
    window->collect();
    writer_.post([this, window = std::move(window), options, settings]() mutable {
      const SavedPaths paths = forwarder ? SavedPaths() : write(*window, *options, *settings);
      std::promise<SavedPaths> saved = std::move(window->saved);
      // The buffer is free again before the user's code, which may be slow, is called.
      window.reset();
      --waiting_;
      if (!paths.empty()) announceTrace(paths.front(), *options, *settings);
      saved.set_value(paths);
    });
  });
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
    standDown(format(R"({}; set dir to a folder with room, as in AUTOPROF_DIR="/tmp/traces")",
                     error.what())
                  .c_str());
    return {};
  }
}

}  // namespace autoprof
