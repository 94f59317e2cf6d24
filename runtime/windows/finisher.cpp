#include "windows/finisher.h"

#include <system_error>

#include "log/scope.h"
#include "support/format.h"
#include "support/log.h"
#include "support/text.h"
#include "system/shell_command.h"
#include "windows/saved_files.h"

namespace autoprof {
namespace {

const char* wayOutOf(int writeError) {
  if (writeError == EMFILE || writeError == ENFILE) return "raise ulimit -n";
  if (writeError == EACCES || writeError == EPERM || writeError == EROFS || writeError == ENOENT) {
    return R"(set dir to a folder that you may write to, as in AUTOPROF_DIR="/tmp/traces")";
  }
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
  if (const auto fault = runShellCommand(options.onTraceReady, path)) {
    say(format("on_trace_ready={} {}; the files are kept", quote(options.onTraceReady), *fault));
  }
}

}  // namespace

PendingSave Finisher::save(std::shared_ptr<Window> window, std::shared_ptr<const Options> options,
                           std::shared_ptr<const Settings> settings) {
  const auto result = std::make_shared<SaveResult>();
  ++unsaved_;
  collector_.post([this, window = std::move(window), options = std::move(options),
                   settings = std::move(settings),
                   promise = SaveResult::promiseFor(result)]() mutable {
    if (!options->quiet) sayRecorded(*window);
    window->collect();
    auto job = [this, window = std::move(window), options, settings,
                promise = std::move(promise)]() mutable {
      write(*window, *options, *settings, *promise);
      const bool isAnnounced = !promise->paths.empty() && !window->identity().isRemote;
      // The buffer is free again before the user's code, which may be slow, is called.
      window.reset();
      --unsaved_;
      if (isAnnounced) announceTrace(promise->paths.front(), *options, *settings);
    };
    // It may throw with the job queued and no thread for it, and somebody may be waiting.
    orStandDown([&] { writer_.post(std::move(job)); });
    writer_.runIfStranded();
  });
  return result;
}

void Finisher::saveUrgently(std::shared_ptr<Window> window, std::shared_ptr<const Options> options,
                            std::shared_ptr<const Settings> settings) {
  if (window->waitsForDevice()) {
    // This thread may be inside the CUDA driver or CUPTI, and so must call neither.
    constexpr timespec kPatience{15, 0};
    save(std::move(window), std::move(options), std::move(settings))->wait(&kPatience);
    return;
  }
  window->collect();
  SaveResult result;
  write(*window, *options, *settings, result);
  window.reset();
  if (!result.paths.empty()) {
    const Muted muted;
    announceTrace(result.paths.front(), *options, *settings);
  }
}

void Finisher::discard(std::shared_ptr<Window> window) {
  window->abandon();
  // Its sources stop as it is destroyed, which may take long.
  if (window->usesSources()) collector_.post([window = std::move(window)] {});
}

void Finisher::waitUntilIdle() {
  collector_.waitUntilIdle();
  writer_.waitUntilIdle();
}

SavedPaths Finisher::waitFor(const SaveResult& saved) {
  if (Worker::isInJob()) return {};
  runIfStranded();
  saved.wait();
  return saved.paths;
}

void Finisher::runIfStranded() {
  collector_.runIfStranded();
  writer_.runIfStranded();
}

void Finisher::write(Window& window, const Options& options, const Settings& settings,
                     SaveResult& result) const {
  try {
    result.paths = backend_.save(window, options, settings);
    const Window::Identity& identity = window.identity();
    if (!identity.isRemote) noteSaved({result.paths, identity.isAwaited ? 0 : settings.profile});
  } catch (const std::system_error& error) {
    if (window.identity().isRemote) {
      // The client is told, and the process's own windows go on.
      result.error = error.what();
    } else {
      standDown(format("{}; {}", error.what(), wayOutOf(error.code().value())).c_str());
    }
  }
}

}  // namespace autoprof
