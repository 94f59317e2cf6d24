// What torchrun, Open MPI, MPICH and Slurm tell a process about its job.
#pragma once

#include <string>

namespace autoprof {

struct Rank {
  int index = 0;
  int worldSize = 1;
};

/// From the innermost launcher that set one.
Rank launcherRank();

/// The same among the ranks on this host.
int launcherLocalRank();

/// A name that all ranks of this launch share and other launches do not. Without a launcher, it is
/// the time and the process id.
std::string defaultRunId();

}  // namespace autoprof
