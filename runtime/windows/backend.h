#pragma once

#include "windows/save_result.h"
#include "windows/settings.h"

namespace autoprof {

class Window;

/// What a window is for: autoprof's own files, or an outside tool's capture. One is chosen at
/// start-up, and never destroyed.
class Backend {
 public:
  /// Whether a window is only a hold on the log until it is saved, and so can be taken back.
  virtual bool writesFiles() const = 0;

  /// Connects the sources that windows with these options need. It calls no loader.
  virtual void connectSources(const Options& window) = 0;
  /// For each change of the settings, and again in a forked child.
  virtual void configure(const Settings& settings) = 0;

  /// The window's warm-up begins.
  virtual void onPrepare(Window& window) = 0;
  /// Its sources are running, and its time is about to start.
  virtual void onOpen(Window& window) = 0;
  /// For each step that the windows hear of. Returns whether to record it.
  virtual bool onStep(bool isInWindow) = 0;
  /// Whether it records steps even while there is no window.
  virtual bool wantsEveryStep() const = 0;

  /// For a collected window, with no lock held. Throws std::system_error if a file cannot be
  /// written.
  virtual SavedPaths save(Window& window, const Options& options, const Settings& settings) = 0;

 protected:
  ~Backend() = default;
};

}  // namespace autoprof
