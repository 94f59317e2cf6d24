// An export of Nsight Systems may hold several processes. Each is read as a trace of its own.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "read/database.h"

namespace autoprof {

/// nsys packs a pid and a tid into one number, with 24 bits for each.
constexpr uint32_t pidOfGlobalId(int64_t id) {
  return static_cast<uint32_t>(static_cast<uint64_t>(id) >> 24U) & 0xFFFFFFU;
}
constexpr uint32_t tidOfGlobalId(int64_t id) {
  return static_cast<uint32_t>(id) & 0xFFFFFFU;
}

struct NsysProcess {
  uint32_t pid = 0;
  std::optional<int> rank;
  int worldSize = 1;
  bool isRankGuessed = false;
};

/// Those with GPU work, and then the others with NVTX or MPI events; at least one.
/// Throws std::runtime_error for a database that is no such export.
std::vector<NsysProcess> listNsysProcesses(Database& database, const std::string& path);

/// A trace's path. `report.sqlite#1234` names one process of a file.
struct TracePath {
  explicit TracePath(const std::string& path);

  std::string file;
  std::optional<uint32_t> pid;
};

/// A path for each process of an export that has several, and else just this path.
std::vector<std::string> splitByProcess(const std::string& path);

}  // namespace autoprof
