#include "read/dump_file.h"

#include <stdexcept>
#include <string>

#include "model/dump.h"
#include "support/format.h"
#include "support/text.h"

namespace autoprof {

bool holdsDump(Input& input) {
  constexpr size_t kHeadSize = 512;
  return looksLikeDump(input.peek(kHeadSize));
}

void readDumpFile(Input& input, EventSink& sink) {
  constexpr size_t kBlockSize = 8192;
  std::string bytes;
  while (!input.hasEnded()) {
    const size_t size = bytes.size();
    bytes.resize(size + kBlockSize);
    bytes.resize(size + input.read(bytes.data() + size, kBlockSize));
  }
  input.clearProgress();
  try {
    readDump(bytes, sink);
  } catch (const std::runtime_error& fault) {
    throw std::runtime_error(format("cannot read {}: {}", printable(input.path()), fault.what()));
  }
}

}  // namespace autoprof
