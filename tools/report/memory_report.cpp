#include "report/memory_report.h"

#include <stdexcept>

#include "model/memory_decoder.h"
#include "read/dump_file.h"
#include "read/find.h"
#include "support/format.h"
#include "support/text.h"

namespace autoprof {

MemorySnapshot readMemorySnapshot(const std::vector<std::string>& paths) {
  const std::vector<std::string> files = findTraces(paths);
  const std::string path = printable(files.front());
  if (files.size() > 1) {
    throw std::runtime_error(
        format("a memory snapshot is of one window of one process; name one of the {} files, such "
               "as {}",
               files.size(), path));
  }
  Input input(files.front());
  if (!holdsDump(input)) {
    throw std::runtime_error(
        format("{} is no dump, and only a dump has the stacks of allocations; if memory was "
               "tracked, its .memory.txt and .memory.pickle were saved with it",
               path));
  }
  const std::unique_ptr<Dump> dump = readDump(input);
  warnOfDamage(*dump, files.front());
  MemorySnapshot snapshot = decodeMemory(dump->excerpt());
  if (!snapshot.hasState && snapshot.history.empty()) {
    throw std::runtime_error(
        format("{} has no memory history; record it with activities=auto,mem or auto,heap", path));
  }
  return snapshot;
}

}  // namespace autoprof
