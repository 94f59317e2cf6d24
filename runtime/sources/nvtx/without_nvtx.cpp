// Takes the place of this folder in a build without NVTX's headers.
#include "sources/nvtx/nvtx.h"
#include "support/log.h"

namespace autoprof {
namespace {

void explain(const std::string& consequence) {
  sayOnce(consequence +
          ": autoprof was built without NVTX's headers; docs/install.md says how to get them");
}

}  // namespace

EventWriter* connectNvtxWriter() {
  explain("the attached tool gets no ranges");
  return nullptr;
}

std::unique_ptr<Source> makeWindowRange() {
  return nullptr;
}

void listenToNvtx(const std::string& stepGlob, SourceHost& /*steps*/) {
  if (!stepGlob.empty()) explain("nvtx_step finds no steps");
}

}  // namespace autoprof
