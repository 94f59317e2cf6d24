#include "support/launcher.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <ctime>

#include "support/files.h"
#include "support/format.h"
#include "support/process.h"
#include "support/text.h"

namespace autoprof {
namespace {

struct RankVariables {
  const char* rank;
  const char* worldSize;
  const char* localRank;
};

// Slurm comes last, because the others often run inside one of its tasks.
constexpr RankVariables kRankVariables[] = {
    {"RANK", "WORLD_SIZE", "LOCAL_RANK"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"},
    {"SLURM_PROCID", "SLURM_NTASKS", "SLURM_LOCALID"},
};

std::string torchrunLaunchId() {
  const std::string_view id = environmentValue("TORCHELASTIC_RUN_ID");
  if (id.empty() || id == "none") return {};
  const auto restarts = parseInteger(environmentValue("TORCHELASTIC_RESTART_COUNT")).value_or(0);
  return restarts > 0 ? format("{}.{}", id, restarts) : std::string(id);
}

std::string launchId() {
  if (std::string id = torchrunLaunchId(); !id.empty()) return id;
  for (const char* name : {"OMPI_MCA_ess_base_jobid", "PMIX_NAMESPACE", "SLURM_STEP_ID"}) {
    if (const auto id = environmentValue(name); !id.empty()) return std::string(id);
  }
  return {};
}

}  // namespace

Rank launcherRank() {
  for (const RankVariables& names : kRankVariables) {
    const auto index = parseInteger(environmentValue(names.rank));
    if (!index || *index < 0 || *index >= INT_MAX) continue;
    const int64_t size = parseInteger(environmentValue(names.worldSize)).value_or(0);
    return {static_cast<int>(*index),
            static_cast<int>(std::clamp<int64_t>(size, *index + 1, INT_MAX))};
  }
  return {};
}

int launcherLocalRank() {
  for (const RankVariables& names : kRankVariables) {
    const auto index = parseInteger(environmentValue(names.localRank));
    if (index && *index >= 0 && *index < INT_MAX) return static_cast<int>(*index);
  }
  return 0;
}

std::string defaultRunId() {
  const std::string_view job = environmentValue("SLURM_JOB_ID");
  const std::string launch = launchId();
  if (!job.empty() && !launch.empty()) return fileNamePart(format("{}-{}", job, launch));
  if (!job.empty() || !launch.empty()) return fileNamePart(job.empty() ? launch : job);
  // A launcher without ids is still the parent of all the ranks on this host.
  const bool hasLauncher =
      !environmentValue("PMI_RANK").empty() || !environmentValue("TORCHELASTIC_RUN_ID").empty();
  if (hasLauncher) return format("launch-{}", getppid());

  const time_t now = time(nullptr);
  tm local{};
  std::array<char, 32> stamp{};
  strftime(stamp.data(), stamp.size(), "%Y%m%d-%H%M%S", localtime_r(&now, &local));
  return format("{}-{}", stamp.data(), getpid());
}

}  // namespace autoprof
