#include "support/token.h"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <stdexcept>
#include <system_error>

#include "support/descriptor.h"
#include "support/environment.h"
#include "support/files.h"
#include "support/format.h"
#include "support/text.h"
#include "support/text_file.h"

namespace autoprof {
namespace {

constexpr size_t kLongestToken = 1024;

std::string orDefault(const std::string& path) {
  if (!path.empty()) return path;
  const std::string_view config = environmentValue("XDG_CONFIG_HOME");
  return absolutePath(format("{}/autoprof/token", startsWith(config, "/") ? config : "~/.config"));
}

[[noreturn]] void fail(const char* verb, const std::string& path, const char* wayOut) {
  const std::string reason = std::generic_category().message(errno);
  throw std::runtime_error(
      format("cannot {} the token file {}: {}; {}", verb, quote(path), reason, wayOut));
}

/// Ranks that share a home folder race for it. A link is whole at once, and only one can make it.
void makeToken(const std::string& path) {
  constexpr const char* kWayOut = "set token_file to a place where you may write";
  std::array<uint64_t, 5> random{};
  if (getentropy(random.data(), sizeof random) != 0) fail("make", path, kWayOut);
  std::string token;
  for (size_t i = 1; i < random.size(); ++i) token += format("{:016x}", random[i]);

  makeFolders(path.substr(0, path.rfind('/')), S_IRWXU);
  const std::string draft = format("{}.{:x}", path, random[0]);
  Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  const bool isThere = file && writeAll(file.get(), token + '\n') && file.close() &&
                       (link(draft.c_str(), path.c_str()) == 0 || errno == EEXIST);
  const int error = errno;
  unlink(draft.c_str());
  errno = error;
  if (!isThere) fail("make", path, kWayOut);
}

}  // namespace

std::string readToken(const std::string& path) {
  const std::string file = orDefault(path);
  if (access(file.c_str(), R_OK) != 0) {
    fail("read", file, "copy the job's there, or name it with token_file");
  }
  const std::string text = readSmallFile(file);
  const std::string_view token = trim(withoutByteOrderMark(text));
  if (token.empty() || token.size() > kLongestToken || token.find('\0') != std::string::npos) {
    throw std::runtime_error(
        format("the token file {} must hold from 1 to {} bytes of UTF-8 text; remove it, and the "
               "next job makes a new one",
               quote(file), kLongestToken));
  }
  return std::string(token);
}

std::string readOrMakeToken(const std::string& path) {
  const std::string file = orDefault(path);
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) {
    makeToken(file);
  } else if (status.st_mode & (S_IRWXG | S_IRWXO)) {
    throw std::runtime_error(
        format("the token file {} is open to other users; run chmod 600 on it", quote(file)));
  }
  return readToken(file);
}

bool isSameToken(std::string_view expected, std::string_view shown) {
  size_t difference = expected.size() ^ shown.size();
  for (size_t i = 0; i < shown.size(); ++i) {
    difference |= static_cast<unsigned char>(shown[i] ^ expected[i % expected.size()]);
  }
  return difference == 0;
}

}  // namespace autoprof
