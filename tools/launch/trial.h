// What the checks share: a recording that leaves nothing behind.
#pragma once

#include <dlfcn.h>

#include <filesystem>
#include <stdexcept>
#include <string>

#include "launch/subprocess.h"

namespace autoprof {

/// The option `runtime`, or the copy that came with the command.
std::string chosenRuntime();

/// The line of a child's messages that best says what went wrong, or else how it ended.
std::string faultOf(const Outcome& outcome);

/// Never unloaded. Throws std::runtime_error.
class Library {
 public:
  explicit Library(const std::string& path);

  bool has(const char* name) const { return dlsym(handle_, name) != nullptr; }

  template <class Function>
  Function* find(const char* name) const {
    void* symbol = dlsym(handle_, name);
    if (!symbol) throw std::runtime_error(dlerror());
    return reinterpret_cast<Function*>(symbol);
  }

 private:
  void* handle_;
};

class Trial {
 public:
  Trial();
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial();

  const std::filesystem::path& folder() const { return folder_; }

  /// Runs `body` in a child whose variables record these activities into the folder. Of the user's
  /// options, only the paths of the libraries apply.
  Outcome run(const char* activities, const std::function<int()>& body) const;

  /// Runs `work` inside a capture of the chosen runtime, in such a child.
  Outcome capture(const char* activities, const std::function<void(const Library&)>& work) const;

  /// The start of the summary that was saved; empty unless there is a trace beside it.
  std::string summary() const;

 private:
  std::filesystem::path folder_;
};

}  // namespace autoprof
