#include "model/sampled_code.h"

#include <algorithm>
#include <charconv>

#include "model/native_frames.h"
#include "support/format.h"
#include "support/text.h"

namespace autoprof {
namespace {

SiteId siteOf(CodeAddress address) {
  return static_cast<SiteId>(address >> kCodeOffsetBits);
}

/// The module lies at its CodeAddresses, so the Symbolizer takes those as they are.
Module moduleOf(SiteId site, std::string_view description) {
  const std::string_view identity = description.substr(0, description.find(' '));
  Module module;
  module.path = description.substr(std::min(identity.size() + 1, description.size()));
  module.start = CodeAddress{site} << kCodeOffsetBits;
  module.end = module.start + kLargestCodeOffset;
  if (startsWith(identity, "@")) {
    module.modifiedAt = parseInteger(identity.substr(1)).value_or(0);
    return module;
  }
  for (size_t at = 0; at + 2 <= identity.size(); at += 2) {
    unsigned byte = 0;
    std::from_chars(&identity[at], &identity[at] + 2, byte, 16);
    module.buildId += static_cast<char>(byte);
  }
  return module;
}

std::map<SiteId, Module> modulesOf(const LogExcerpt& excerpt,
                                   const std::vector<SampleRecord>& samples) {
  std::map<SiteId, Module> modules;
  const auto add = [&](CodeAddress address) {
    const SiteId site = siteOf(address);
    if (!modules.count(site)) modules[site] = moduleOf(site, excerpt.sites(site).name);
  };
  std::set<StackId> seen;
  for (const SampleRecord& sample : samples) {
    add(sample.address);
    if (excerpt.wantsNativeStacks && seen.insert(sample.callers).second) {
      forEachFrame(excerpt.nativeStacks, sample.callers, add);
    }
  }
  return modules;
}

std::vector<Module> valuesOf(const std::map<SiteId, Module>& modules) {
  std::vector<Module> values;
  values.reserve(modules.size());
  for (const auto& [site, module] : modules) values.push_back(module);
  return values;
}

bool isSystemHeader(std::string_view file) {
  return file.find("/include/") != std::string_view::npos &&
         (startsWith(file, "/usr/") || file.find("/c++/") != std::string_view::npos ||
          file.find("/lib/clang/") != std::string_view::npos);
}

}  // namespace

SampledCode::SampledCode(const LogExcerpt& excerpt, const std::vector<SampleRecord>& samples)
    : excerpt_(excerpt), modules_(modulesOf(excerpt, samples)), symbolizer_(valuesOf(modules_)) {}

void SampledCode::addFrames(CodeAddress address, std::vector<CodeFrame>& frames) {
  const Module& module = modules_.at(siteOf(address));
  const std::string name = module.fileName();
  if (startsWith(name, "libautoprof_")) {
    frames.push_back({"(autoprof)", "", 0, name});
  } else if (!startsWith(module.path, "/")) {
    // The kernel's own page of code, or code that the program has generated.
    frames.push_back({format("{}+{:#x}", name, (address - 1) & kLargestCodeOffset), "", 0, name});
  } else {
    for (const StackFrame& frame : symbolizer_.locate(address).frames) {
      const bool hasFile = frame.file != name;
      frames.push_back({frame.name, hasFile ? frame.file : "", frame.line, name});
    }
  }
}

/// Compilers give line 0 to code that they have merged or moved. It mostly belongs to the statement
/// before it, which is what debuggers show too.
void SampledCode::findNearestLine(CodeAddress address, CodeFrame& frame) {
  constexpr uint64_t kFarthest = 128;
  if (frame.file.empty()) return;
  for (uint64_t back = 4;
       frame.line == 0 && back <= kFarthest && back < (address & kLargestCodeOffset); back += 4) {
    const StackFrame& before = symbolizer_.locate(address - back).frames.front();
    if (before.name == frame.function && before.file == frame.file) frame.line = before.line;
  }
}

const CodeStack& SampledCode::stackOf(const SampleRecord& sample) {
  const StackId callers = excerpt_.wantsNativeStacks ? sample.callers : 0;
  const CodeStack*& known = known_[{sample.address, callers, sample.inKernel != 0}];
  if (known) return *known;

  CodeStack stack;
  stack.inKernel = sample.inKernel != 0;
  addFrames(sample.address, stack.frames);
  findNearestLine(sample.address, stack.frames.front());
  const auto own = std::find_if(stack.frames.begin(), stack.frames.end(),
                                [](const CodeFrame& frame) { return !isSystemHeader(frame.file); });
  stack.hotFrame =
      static_cast<uint32_t>(std::min<size_t>(own - stack.frames.begin(), stack.frames.size() - 1));
  forEachFrame(excerpt_.nativeStacks, callers,
               [&](CodeAddress address) { addFrames(address, stack.frames); });
  return *(known = &*stacks_.insert(std::move(stack)).first);
}

void SampledCode::explainMissingNames(Losses& losses) const {
  noteMissingFiles(symbolizer_, losses);
}

}  // namespace autoprof
