#include "output.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <random>
#include <system_error>
#include <utility>

#include "support/environment.h"
#include "support/files.h"
#include "support/format.h"
#include "support/text.h"

namespace autoprof {
namespace fs = std::filesystem;
namespace {

std::atomic<const char*> unfinishedDraft = nullptr;

/// A draft is hidden, and may take gigabytes.
void removeOnInterrupt(const std::string& draftPath) {
  unfinishedDraft = draftPath.c_str();
  const auto removeAndEnd = [](int number) {
    if (const char* path = unfinishedDraft) unlink(path);
    std::signal(number, SIG_DFL);
    std::raise(number);
  };
  for (const int number : {SIGHUP, SIGINT, SIGTERM}) {
    if (std::signal(number, removeAndEnd) == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

/// A device, a pipe, or a name such as /dev/stdout for a file that is open already.
bool isStream(const std::string& path) {
  std::error_code unknown;
  const bool namesDescriptor =
      startsWith(path, "/dev/std") || startsWith(path, "/dev/fd/") || startsWith(path, "/proc/");
  return namesDescriptor || fs::is_other(path, unknown);
}

}  // namespace

Output::Output(const std::string& path) {
  std::signal(SIGPIPE, SIG_IGN);
  if (path.empty() || path == "-") {
    name_ = "the standard output";
    descriptor_ = STDOUT_FILENO;
    return;
  }
  name_ = quote(path);
  path_ = absolutePath(path);
  if (endsWith(lowerCase(path), ".gz")) gzip_.emplace([this](auto bytes) { writeAsItIs(bytes); });
  if (isStream(path_)) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    if (descriptor_ < 0) fail();
    return;
  }
  std::error_code error;
  if (endsWith(path, "/") || fs::is_directory(path_, error)) fail("it names a folder");
  // A link stays, and its target is replaced.
  constexpr int kMostLinks = 40;
  for (int links = 0; fs::is_symlink(path_, error); ++links) {
    if (links == kMostLinks) fail("its links form a loop");
    path_ = fs::path(path_).parent_path() / fs::read_symlink(path_);
  }
  if (const auto why = whyNotWritable(fs::path(path_).parent_path())) fail(*why);
}

Output::~Output() {
  if (!isStandard() && descriptor_ >= 0) close(descriptor_);
  if (draftPath_.empty()) return;
  unlink(draftPath_.c_str());
  unfinishedDraft = nullptr;
}

void Output::openDraft() {
  const fs::path folder = fs::path(path_).parent_path();
  if (!makeFolders(folder.native())) fail();
  // Not the pid, which containers share.
  draftPath_ = folder / format(".autoprof-{:x}.draft", std::random_device()());
  removeOnInterrupt(draftPath_);
  struct stat old{};
  const mode_t mode = stat(path_.c_str(), &old) == 0 ? old.st_mode & ACCESSPERMS : DEFFILEMODE;
  descriptor_ = open(draftPath_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (descriptor_ < 0) fail();
}

void Output::write(std::string_view bytes) {
  if (gzip_) {
    gzip_->write(bytes);
  } else {
    writeAsItIs(bytes);
  }
}

ByteWriter Output::writer() {
  return [this](std::string_view bytes) { write(bytes); };
}

void Output::writeAsItIs(std::string_view bytes) {
  if (descriptor_ < 0) openDraft();
  if (!writeAll(descriptor_, bytes) && errno != EPIPE) fail();
}

void Output::finish() {
  if (isStandard()) return;
  if (gzip_) gzip_->finish();
  if (descriptor_ < 0) openDraft();
  // A network file system may report a full disk only now.
  if (close(std::exchange(descriptor_, -1)) != 0) fail();
  if (draftPath_.empty()) return;
  if (rename(draftPath_.c_str(), path_.c_str()) != 0) fail();
  unfinishedDraft = nullptr;
  draftPath_.clear();
}

size_t Output::terminalWidth() const {
  constexpr size_t kUsualWidth = 120;
  winsize size{};
  if (ioctl(descriptor_, TIOCGWINSZ, &size) != 0) return 0;
  return size.ws_col > 0 ? size.ws_col : kUsualWidth;
}

bool Output::takesColour() const {
  return isatty(descriptor_) && environmentValue("NO_COLOR").empty() &&
         environmentValue("TERM") != "dumb";
}

void Output::fail() const {
  fail(std::generic_category().message(errno));
}

void Output::fail(std::string_view why) const {
  throw std::runtime_error(
      format("cannot write {}: {}; {}", name_, why,
             isStandard() ? "send it elsewhere" : "name another file with -o"));
}

}  // namespace autoprof
