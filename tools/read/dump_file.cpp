#include "read/dump_file.h"

#include <stdexcept>
#include <string>

#include "support/format.h"
#include "support/log.h"
#include "support/text.h"

namespace autoprof {

bool holdsDump(Input& input) {
  constexpr size_t kHeadSize = 512;
  return looksLikeDump(input.peek(kHeadSize));
}

std::unique_ptr<Dump> readDump(Input& input) {
  try {
    auto dump =
        std::make_unique<Dump>([&](char* buffer, size_t room) { return input.read(buffer, room); });
    input.clearProgress();
    return dump;
  } catch (const std::runtime_error& fault) {
    throw std::runtime_error(format("cannot read {}: {}", printable(input.path()), fault.what()));
  }
}

void warnOfDamage(const Dump& dump, const std::string& path) {
  if (dump.damage().empty()) return;
  sayOnce(format("warning: {} {}, and was read as far as it goes", printable(path), dump.damage()));
}

}  // namespace autoprof
