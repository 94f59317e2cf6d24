#include "support/modules.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <cstdlib>

#include "support/files.h"
#include "support/paths.h"
#include "support/text.h"

namespace autoprof {
namespace {

std::array<char, PATH_MAX> runtimePath;

uintptr_t parseHex(std::string_view text) {
  uintptr_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value, 16);
  return value;
}

}  // namespace

std::string Module::fileName() const {
  return std::string(fileNameOf(path));
}

std::vector<Module> mappedModules() {
  std::vector<Module> modules;
  Module current;
  bool hasCode = false;
  const auto keepCurrent = [&] {
    if (hasCode) modules.push_back(std::move(current));
  };
  // A line is "start-end permissions offset device inode path". The main thread's list is empty
  // once that thread has ended.
  const std::string maps = readSmallFile("/proc/thread-self/maps", SIZE_MAX);
  for (const std::string_view line : splitList(maps, '\n')) {
    const size_t slash = line.find('/');
    const auto fields = splitList(line.substr(0, slash), ' ');
    if (slash == std::string_view::npos || fields.size() < 3) continue;
    const std::string_view path = line.substr(slash);
    // Some linkers begin several segments in a file's first page.
    const uintptr_t start = parseHex(fields[0]);
    if (path != current.path || (parseHex(fields[2]) == 0 && start != current.end)) {
      keepCurrent();
      current = {std::string(path), start};
      hasCode = false;
    }
    current.end = parseHex(fields[0].substr(fields[0].find('-') + 1));
    hasCode |= fields[1].find('x') != std::string_view::npos;
  }
  keepCurrent();
  return modules;
}

const Module* findModule(const std::vector<Module>& modules, uintptr_t address) {
  const auto found =
      std::upper_bound(modules.begin(), modules.end(), address,
                       [](uintptr_t place, const Module& module) { return place < module.end; });
  return found != modules.end() && found->start <= address ? &*found : nullptr;
}

void rememberRuntimePath() {
  Dl_info self{};
  if (!dladdr(runtimePath.data(), &self) || !realpath(self.dli_fname, runtimePath.data())) {
    runtimePath[0] = '\0';
  }
}

const char* runtimeLibraryPath() {
  return runtimePath.data();
}

}  // namespace autoprof
