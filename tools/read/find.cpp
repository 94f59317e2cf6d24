#include "read/find.h"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <set>
#include <stdexcept>

#include "format/dump_format.h"
#include "options/resolve.h"
#include "read/dump_file.h"
#include "read/input.h"
#include "support/files.h"
#include "support/format.h"
#include "support/log.h"
#include "support/text.h"

namespace autoprof {
namespace fs = std::filesystem;
namespace {

using Paths = std::vector<std::string>;

constexpr std::string_view kSpaces = " \t\r\n";
constexpr std::string_view kHowToRecord = "to record one, run `autoprof run -- PROGRAM`";

/// Without hidden ones, such as files still being written, and with rank2 before rank10.
Paths entriesOf(const std::string& folder) {
  Paths entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (!startsWith(entry->path().filename().native(), ".")) entries.push_back(entry->path());
  }
  if (error) say(format("cannot look into {}: {}", printable(folder), error.message()));
  std::sort(entries.begin(), entries.end(),
            [](const auto& a, const auto& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  return entries;
}

bool isFolder(const std::string& path) {
  std::error_code absent;
  return fs::is_directory(path, absent);
}

/// In lower case, and without `.gz`.
std::string plainName(const std::string& path) {
  std::string name = lowerCase(fs::path(path).filename().native());
  if (endsWith(name, ".gz")) name.resize(name.size() - 3);
  return name;
}

bool hasKey(std::string_view json, std::string_view quotedKey) {
  for (size_t at = json.find(quotedKey); at != std::string::npos; at = json.find(quotedKey, at)) {
    at += quotedKey.size();
    const size_t next = json.find_first_not_of(kSpaces, at);
    if (next != std::string::npos && json[next] == ':') return true;
  }
  return false;
}

/// By its name or its start. Throws if it cannot be read.
bool looksLikeTrace(const std::string& path) {
  constexpr size_t kHeadSize = size_t{1} << 20U;
  if (endsWith(plainName(path), ".pt.trace.json") || isMergedTrace(path)) return true;
  Input input(path);
  if (holdsDump(input)) return true;
  const std::string_view head = input.peek(kHeadSize);
  const size_t first = head.find_first_not_of(std::string(kSpaces) + "\xEF\xBB\xBF");
  return first != std::string::npos && (head[first] == '{' || head[first] == '[') &&
         (hasKey(head, R"("traceEvents")") || hasKey(head, R"("ph")"));
}

/// `Other` files are named like traces, but are none. A merged trace is `Unrelated`, as it would
/// repeat the traces beside it.
enum class FileKind : uint8_t { Trace, Other, Unrelated };

FileKind kindOf(const std::string& path) {
  const std::string name = plainName(path);
  std::error_code absent;
  const bool isNamedSo = endsWith(name, ".json") || endsWith(name, dump::kEnding);
  if (!isNamedSo || !fs::is_regular_file(path, absent)) return FileKind::Unrelated;
  try {
    if (isMergedTrace(path)) return FileKind::Unrelated;
    return looksLikeTrace(path) ? FileKind::Trace : FileKind::Other;
  } catch (const std::system_error&) {
    // Reading it will say what is wrong.
    return FileKind::Trace;
  }
}

void nameOthersBeside(const Paths& traces) {
  const std::set<std::string> taken(traces.begin(), traces.end());
  std::set<fs::path> folders;
  for (const std::string& trace : traces) folders.insert(fs::path(trace).parent_path());
  for (const fs::path& folder : folders) {
    for (const std::string& entry : entriesOf(folder)) {
      if (taken.count(entry) || kindOf(entry) != FileKind::Other) continue;
      sayOnce(printable(entry) + " is no trace, and is left out");
    }
  }
}

Paths tracesIn(const std::string& folder) {
  Paths traces;
  for (const std::string& entry : entriesOf(folder)) {
    const bool isCopy = !traces.empty() && entry == traces.back() + ".gz";
    if (!isCopy && kindOf(entry) == FileKind::Trace) traces.push_back(entry);
  }
  return traces;
}

Paths tracesOfWindows(const std::string& run) {
  Paths traces;
  for (const std::string& window : entriesOf(run)) {
    if (!isFolder(window)) continue;
    const Paths more = tracesIn(window);
    traces.insert(traces.end(), more.begin(), more.end());
  }
  return traces;
}

Paths tracesOfNewestRun(const std::string& folder) {
  Paths newest;
  std::string newestRun;
  auto newestTime = fs::file_time_type::min();
  size_t runCount = 0;
  for (const std::string& run : entriesOf(folder)) {
    const Paths traces = isFolder(run) ? tracesOfWindows(run) : Paths();
    runCount += !traces.empty();
    for (const std::string& trace : traces) {
      std::error_code absent;
      const fs::file_time_type time = fs::last_write_time(trace, absent);
      if (time < newestTime) continue;
      newestTime = time;
      if (newestRun != run) newest = traces;
      newestRun = run;
    }
  }
  if (runCount > 1)
    say(format("reading {}, the newest of {} runs", printable(newestRun), runCount));
  return newest;
}

std::string outputFolder() {
  std::vector<std::string> warnings;
  const OptionTexts texts = readEnvironment(warnings).texts;
  const auto dir = texts.find("dir");
  return dir != texts.end() ? dir->second : std::string(requireOption("dir").defaultText);
}

/// Whether it is one of the other files of a trace among the paths, as `window/*` gives them.
bool accompaniesTrace(std::string_view path, const Paths& paths) {
  for (const std::string_view ending :
       {".summary.txt", ".folded", ".memory.pickle", ".memory.txt"}) {
    if (!endsWith(path, ending)) continue;
    const std::string trace = std::string(path.substr(0, path.size() - ending.size())) + ".pt.";
    return std::any_of(paths.begin(), paths.end(),
                       [&](const std::string& other) { return startsWith(other, trace); });
  }
  return false;
}

Paths tracesOf(const std::string& path) {
  if (path == "-") return {"/dev/stdin"};
  std::error_code error;
  if (!fs::exists(fs::status(path, error))) {
    throw std::runtime_error(format(
        "cannot read {}: {}; give a trace or a folder of them, or no path for the newest capture",
        quote(path), error.message()));
  }
  if (!isFolder(path)) return {path};
  const std::string below = fs::path(path) / requireOption("dir").defaultText;
  Paths traces = tracesIn(path);
  if (traces.empty() && isFolder(below)) traces = tracesOfNewestRun(below);
  if (traces.empty()) traces = tracesOfWindows(path);
  if (traces.empty()) traces = tracesOfNewestRun(path);
  if (traces.empty()) {
    throw std::runtime_error(
        format("the folder {} holds no trace (*.json, *.json.gz or *.dump); {}", printable(path),
               kHowToRecord));
  }
  nameOthersBeside(traces);
  return traces;
}

}  // namespace

bool isMergedTrace(const std::string& path) {
  return Input(path).peek(kMergedTraceStart.size()) == kMergedTraceStart;
}

void refuseToReplaceTrace(const std::string& outputPath) {
  std::error_code absent;
  const std::string path = absolutePath(outputPath);
  if (outputPath == "-" || !fs::is_regular_file(path, absent) || !looksLikeTrace(path)) return;
  throw std::runtime_error(
      format("-o {} would replace a trace; name another file", quote(outputPath)));
}

std::vector<std::string> findTraces(const std::vector<std::string>& paths) {
  if (paths.empty()) {
    const std::string folder = outputFolder();
    if (!isFolder(folder)) {
      throw std::runtime_error(format("no trace was given, and there is no folder {}; {}",
                                      printable(folder), kHowToRecord));
    }
    Paths traces = tracesOfNewestRun(folder);
    nameOthersBeside(traces);
    return traces.empty() ? tracesOf(folder) : traces;
  }
  Paths traces;
  std::set<fs::path> seen;
  for (const std::string& path : paths) {
    if (accompaniesTrace(path, paths)) continue;
    for (const std::string& trace : tracesOf(startsWith(path, "~") ? absolutePath(path) : path)) {
      std::error_code isPipe;
      if (seen.insert(fs::canonical(trace, isPipe)).second || isPipe) traces.push_back(trace);
    }
  }
  return traces;
}

}  // namespace autoprof
