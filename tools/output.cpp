#include "output.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <filesystem>
#include <system_error>
#include <utility>

#include "support/files.h"
#include "support/format.h"
#include "support/process.h"
#include "support/text.h"

namespace autoprof {
namespace fs = std::filesystem;

Output::Output(const std::string& path) {
  std::signal(SIGPIPE, SIG_IGN);
  if (path.empty() || path == "-") {
    name_ = "the standard output";
    descriptor_ = STDOUT_FILENO;
    return;
  }
  name_ = quote(path);
  path_ = absolutePath(path);
  // A link, a device or a pipe is written through.
  std::error_code unknown;
  const fs::file_status status = fs::symlink_status(path_, unknown);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  } else {
    const fs::path folder = fs::path(path_).parent_path();
    fs::create_directories(folder, unknown);
    draftPath_ = folder / format(".autoprof-{}.draft", getpid());
    descriptor_ = open(draftPath_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  }
  if (descriptor_ < 0) fail();
}

Output::~Output() {
  if (!path_.empty() && descriptor_ >= 0) close(descriptor_);
  if (!draftPath_.empty()) unlink(draftPath_.c_str());
}

void Output::write(std::string_view bytes) {
  if (!writeAll(descriptor_, bytes) && errno != EPIPE) fail();
}

void Output::finish() {
  if (path_.empty()) return;
  // A network file system may report a full disk only now.
  if (close(std::exchange(descriptor_, -1)) != 0) fail();
  if (!draftPath_.empty() && rename(draftPath_.c_str(), path_.c_str()) != 0) fail();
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
  const std::string why = std::generic_category().message(errno);
  throw std::runtime_error(format("cannot write {}: {}; choose another place with -o", name_, why));
}

}  // namespace autoprof
