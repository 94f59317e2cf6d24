#include "launch/trial.h"

#include <cstdlib>

#include "autoprof/autoprof.h"
#include "launch/environment.h"
#include "launch/installation.h"
#include "support/environment.h"
#include "support/files.h"
#include "support/format.h"
#include "support/text.h"

namespace autoprof {
namespace fs = std::filesystem;

std::string chosenRuntime() {
  OptionLayer layer;
  layer.set(requireOption("runtime"), environmentValue("AUTOPROF_RUNTIME"));
  return layer.texts.empty() ? runtimePath().native() : layer.texts.at("runtime");
}

std::string faultOf(const Outcome& outcome) {
  const std::vector<std::string_view> lines = splitList(outcome.errors, '\n');
  if (lines.empty()) return "it " + outcome.ending;
  std::string_view fault = lines.front();
  for (const std::string_view prefix : {"autoprof: ", "error: "}) {
    if (startsWith(fault, prefix)) fault.remove_prefix(prefix.size());
  }
  return printable(fault);
}

Library::Library(const std::string& path) : handle_(dlopen(path.c_str(), RTLD_NOW)) {
  if (!handle_) throw std::runtime_error(dlerror());
}

Trial::Trial() {
  const fs::path parent = environmentValue("TMPDIR").empty() ? "/tmp" : environmentValue("TMPDIR");
  std::string name = fs::absolute(parent) / "autoprof-doctor-XXXXXX";
  if (!mkdtemp(name.data())) {
    throw std::runtime_error(format("cannot make a folder in {}: {}; name another in TMPDIR",
                                    quote(parent.native()),
                                    std::generic_category().message(errno)));
  }
  folder_ = name;
}

Trial::~Trial() {
  std::error_code error;
  fs::remove_all(folder_, error);
}

Outcome Trial::run(const char* activities, const std::function<int()>& body) const {
  Variables variables = {{"NVTX_INJECTION64_PATH", ""}, {"CUDA_INJECTION64_PATH", ""}};
  for (const std::string& name : environmentNames("AUTOPROF_")) {
    if (name != "AUTOPROF_CUPTI") variables[name];
  }
  variables["AUTOPROF_RUNTIME"] = chosenRuntime();
  variables["AUTOPROF_ACTIVITIES"] = activities;
  variables["AUTOPROF_DIR"] = folder_;
  variables["AUTOPROF_QUIET"] = "on";
  return runInChild([&] {
    applyVariables(variables);
    return body();
  });
}

Outcome Trial::capture(const char* activities,
                       const std::function<void(const Library&)>& work) const {
  return run(activities, [&] {
    const Library runtime(chosenRuntime());
    auto* const begin = runtime.find<decltype(autoprof_capture_begin)>("autoprof_capture_begin");
    auto* const end = runtime.find<decltype(autoprof_capture_end)>("autoprof_capture_end");
    autoprof_capture* window = begin("doctor", nullptr, 0);
    work(runtime);
    return end(window) > 0 ? 0 : 1;
  });
}

std::string Trial::summary() const {
  std::string text;
  bool hasTrace = false;
  for (const fs::path& file : fs::recursive_directory_iterator(folder_)) {
    hasTrace |= endsWith(file.native(), ".pt.trace.json.gz");
    if (endsWith(file.native(), ".summary.txt")) text = readSmallFile(file);
  }
  return hasTrace ? text : "";
}

}  // namespace autoprof
