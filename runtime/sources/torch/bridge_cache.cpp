#include "sources/torch/bridge_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <functional>
#include <system_error>
#include <thread>
#include <vector>

#include "sources/torch/bridge_build.h"
#include "sources/torch/record_function.h"
#include "support/descriptor.h"
#include "support/environment.h"
#include "support/files.h"
#include "support/format.h"
#include "support/log.h"
#include "support/paths.h"
#include "support/text.h"

namespace autoprof::torch {
namespace {

using namespace std::chrono_literals;

constexpr auto kLongestWait = 5min;
/// For a cause that `BridgeBuild::findTools` cannot see.
constexpr time_t kSecondsUntilRetry = time_t{24} * 60 * 60;

std::string digestOf(const std::string& text) {
  return format("{:016x}", std::hash<std::string>{}(text));
}

struct Cache {
  std::string folder;
  bool mustBePrivate;

  /// Where anyone may make files, as in /tmp, it counts only if it is this user's or root's alone.
  bool isTrusted() const {
    struct stat status{};
    if (stat(folderOf(folder).c_str(), &status) != 0) return false;
    if (!mustBePrivate && (status.st_mode & S_IWOTH) == 0) return true;
    return lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
           (status.st_uid == geteuid() || status.st_uid == 0) && (status.st_mode & 022U) == 0;
  }
  bool makeWritable() const {
    return makeFolders(folder, 0700) && access(folder.c_str(), W_OK | X_OK) == 0 && isTrusted();
  }
};

/// The best first.
std::vector<Cache> caches() {
  std::vector<Cache> found;
  const std::string_view chosen = environmentValue("XDG_CACHE_HOME");
  const std::string_view home = environmentValue("HOME");
  if (startsWith(chosen, "/")) {
    found.push_back({format("{}/autoprof", chosen), false});
  } else if (startsWith(home, "/")) {
    found.push_back({format("{}/.cache/autoprof", home), false});
  }
  const std::string_view temporary = environmentValue("TMPDIR");
  found.push_back(
      {format("{}/autoprof-cache-{}", startsWith(temporary, "/") ? temporary : "/tmp", geteuid()),
       true});
  return found;
}

/// Keeps the ranks of a job from all compiling at once. Where locks do not work they do, which is
/// only slower. A forked child does not inherit such a lock, and it ends with its process.
Descriptor waitForTurn(const std::string& path) {
  Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  struct flock whole{};
  whole.l_type = F_WRLCK;
  const auto deadline = std::chrono::steady_clock::now() + kLongestWait;
  while (fcntl(file.get(), F_SETLK, &whole) != 0 && (errno == EAGAIN || errno == EACCES)) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw Unavailable(format("another process has held {} for minutes; end it", quote(path)));
    }
    std::this_thread::sleep_for(50ms);
  }
  return file;
}

/// A folder that is removed with all that is left in it.
class WorkFolder {
 public:
  explicit WorkFolder(const std::string& stem) : path_(stem + ".XXXXXX") {
    if (!mkdtemp(path_.data())) {
      throw std::system_error(errno, std::generic_category(), "cannot make " + quote(path_));
    }
  }
  WorkFolder(const WorkFolder&) = delete;
  WorkFolder& operator=(const WorkFolder&) = delete;
  ~WorkFolder() { removeFolder(path_); }

  std::string file(const char* name) const { return path_ + '/' + name; }

 private:
  std::string path_;
};

bool exists(const std::string& path) {
  return access(path.c_str(), R_OK) == 0;
}

bool isRecent(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && time(nullptr) - status.st_mtime < kSecondsUntilRetry;
}

/// Leaves STEM.so, which appears whole or not at all.
void buildInto(const std::string& stem, BridgeBuild& build) {
  const std::string failureLog = format("{}-{}.log", stem, digestOf(build.findTools()));
  const Descriptor turn = waitForTurn(stem + ".lock");
  if (exists(stem + ".so")) return;
  if (isRecent(failureLog)) {
    throw Unavailable(
        format("it did not compile earlier; see {}, and set CXX to another compiler or delete "
               "that file to try again",
               quote(failureLog)));
  }

  // Otherwise the job would seem to hang.
  say(format("compiling the bridge to PyTorch into {}; this happens once, and may take a minute",
             quote(folderOf(stem))));
  const WorkFolder work(stem);
  const auto failure = build.run(work.file("bridge.so"), work.file("log"));
  if (!failure) {
    if (std::rename(work.file("bridge.so").c_str(), (stem + ".so").c_str()) == 0) return;
    throw Unavailable("the compiler wrote no library; set CXX to a C++ compiler");
  }
  if (!failure->mayRecur || std::rename(work.file("log").c_str(), failureLog.c_str()) != 0) {
    throw Unavailable(failure->reason + "; the next run tries again");
  }
  throw Unavailable(
      format("{}; see {}, and set CXX to another compiler or delete that file to "
             "try again",
             failure->reason, quote(failureLog)));
}

}  // namespace

std::string cachedBridge(const std::string& libtorch, bool hasOldStringAbi) {
  BridgeBuild build(libtorch, hasOldStringAbi);
  const std::string name = "/torch-bridge-" + digestOf(build.inputs());
  const std::vector<Cache> candidates = caches();
  for (const Cache& cache : candidates) {
    std::string path = cache.folder + name + ".so";
    if (cache.isTrusted() && exists(path)) return path;
  }
  for (const Cache& cache : candidates) {
    if (!cache.makeWritable()) continue;
    buildInto(cache.folder + name, build);
    return cache.folder + name + ".so";
  }
  throw Unavailable(format("{} cannot be written; set XDG_CACHE_HOME to a folder that can",
                           quote(candidates.front().folder)));
}

}  // namespace autoprof::torch
