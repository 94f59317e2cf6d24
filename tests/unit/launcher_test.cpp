#include "support/launcher.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <string>
#include <utility>
#include <vector>

#include "support/format.h"
#include "support/text.h"

namespace autoprof {
namespace {

/// What a process reads that has these variables and no others.
Launch launchWith(std::string_view variables) {
  std::vector<std::string> texts;
  for (const std::string_view text : splitList(variables, ' ')) texts.emplace_back(text);
  std::vector<char*> list(texts.size() + 1);
  for (size_t i = 0; i < texts.size(); ++i) list[i] = texts[i].data();
  char** own = std::exchange(environ, list.data());
  Launch launch = readLaunch();
  environ = own;
  return launch;
}

std::string rankWith(const std::string& variables) {
  const Launch launch = launchWith(variables);
  return format("{} of {}, local {}{}", launch.rank.index, launch.rank.worldSize, launch.localRank,
                launch.doubt.empty() ? "" : ", guessed");
}

// NOLINTBEGIN(bugprone-throwing-static-initialization): a test may end there.
const std::string kSbatch = "SLURM_JOB_ID=77 SLURM_PROCID=0 SLURM_LOCALID=0 SLURM_NTASKS=8 ";
const std::string kSrun = "SLURM_JOB_ID=77 SLURM_STEP_ID=3 SLURM_PROCID=1 SLURM_NTASKS=2 ";
const std::string kMpirun =
    "OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8 OMPI_COMM_WORLD_LOCAL_RANK=1 ";
const std::string kTorchrun = "RANK=11 WORLD_SIZE=16 LOCAL_RANK=3 TORCHELASTIC_RUN_ID=exp ";
// NOLINTEND(bugprone-throwing-static-initialization)

TEST(Launcher, WorkersThatOneTaskStartsKeepTheirRanks) {
  const std::string worker = "RANK=3 WORLD_SIZE=4 ";
  EXPECT_EQ(rankWith(worker + "OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=1"), "3 of 4, local 0");
  EXPECT_EQ(rankWith(worker + kSrun + "PMIX_RANK=1"), "3 of 4, local 0");
}

TEST(Launcher, EachGivesItsRank) {
  EXPECT_EQ(rankWith(""), "0 of 1, local 0");
  EXPECT_EQ(rankWith(kSrun), "1 of 2, local 0");
  EXPECT_EQ(rankWith(kMpirun), "5 of 8, local 1");
  EXPECT_EQ(rankWith(kTorchrun), "11 of 16, local 3");
  EXPECT_EQ(rankWith("RANK=2 WORLD_SIZE=4"), "2 of 4, local 0");
  EXPECT_EQ(rankWith("PMI_RANK=3 PMI_SIZE=4 MPI_LOCALRANKID=1"), "3 of 4, local 1");
  EXPECT_EQ(rankWith("PMIX_RANK=3"), "3 of 4, local 0");
  EXPECT_EQ(rankWith("FLUX_TASK_RANK=3 FLUX_JOB_SIZE=6 FLUX_TASK_LOCAL_ID=1"), "3 of 6, local 1");
  EXPECT_EQ(rankWith("PALS_RANKID=3 PALS_LOCAL_RANKID=1 PMI_SIZE=6"), "3 of 6, local 1");
}

TEST(Launcher, BatchScriptIsNoRankOfItsJob) {
  EXPECT_EQ(rankWith(kSbatch), "0 of 1, local 0");
  EXPECT_EQ(rankWith(kSbatch + "SLURM_STEP_ID=4294967290"), "0 of 1, local 0");
  EXPECT_EQ(rankWith(kSbatch + "SLURM_STEP_ID=0"), "0 of 8, local 0");
  EXPECT_EQ(rankWith(kSbatch + "SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2"), "0 of 2, local 0");
}

TEST(Launcher, InnermostWins) {
  EXPECT_EQ(rankWith(kSrun + kTorchrun), "11 of 16, local 3");
  EXPECT_EQ(rankWith(kMpirun + kTorchrun), "11 of 16, local 3");
  EXPECT_EQ(rankWith(kSbatch + kMpirun), "5 of 8, local 1");
  EXPECT_EQ(rankWith(kSrun + "FLUX_TASK_RANK=3 FLUX_JOB_SIZE=6 PMI_RANK=1"), "3 of 6, local 0");
  EXPECT_EQ(rankWith(kSrun + "RANK=3 WORLD_SIZE=4 LOCAL_RANK=1"), "3 of 4, local 1");
}

TEST(Launcher, RankOfAWholeNodeGivesWayToThatOfTheProcess) {
  EXPECT_EQ(rankWith("RANK=1 WORLD_SIZE=2 " + kMpirun), "5 of 8, local 1");
  EXPECT_EQ(rankWith("RANK=1 WORLD_SIZE=2 LOCAL_RANK=0 " + kMpirun), "5 of 8, local 1");
  EXPECT_EQ(rankWith("RANK=1 NODE_RANK=1 LOCAL_RANK=1 WORLD_SIZE=4"), "3 of 4, local 1");
  EXPECT_EQ(rankWith("RANK=1 NODE_RANK=1 LOCAL_RANK=0 WORLD_SIZE=4"), "1 of 4, local 0");
}

TEST(Launcher, LightningsRankIsWorkedOutFromItsNode) {
  EXPECT_EQ(rankWith("LOCAL_RANK=2 NODE_RANK=0 WORLD_SIZE=4"), "2 of 4, local 2");
  EXPECT_EQ(rankWith(kSbatch + "LOCAL_RANK=2 NODE_RANK=0 WORLD_SIZE=4"), "2 of 4, local 2");
  EXPECT_EQ(rankWith("LOCAL_RANK=1 NODE_RANK=1 WORLD_SIZE=4"), "3 of 4, local 1");
  const std::string second = "LOCAL_RANK=1 NODE_RANK=1 WORLD_SIZE=16 ";
  EXPECT_EQ(rankWith(second), "9 of 16, local 1, guessed");
  EXPECT_EQ(rankWith(second + "LOCAL_WORLD_SIZE=2"), "3 of 16, local 1");
  EXPECT_EQ(rankWith(second + "CUDA_VISIBLE_DEVICES=0,1,2,3"), "5 of 16, local 1");
}

TEST(Launcher, RanksOfOneLaunchShareARunId) {
  EXPECT_EQ(launchWith("").runId, "");
  EXPECT_EQ(launchWith(kSrun).runId, "77-3");
  EXPECT_EQ(launchWith(kSrun + kTorchrun + "TORCHELASTIC_RESTART_COUNT=2").runId, "77-exp.2");
  EXPECT_EQ(launchWith("FLUX_TASK_RANK=1 FLUX_JOB_ID=f2x").runId, "f2x");
  EXPECT_EQ(launchWith("LOCAL_RANK=0 WORLD_SIZE=2").runId, format("launch-{}", getpid()));
  EXPECT_EQ(launchWith("LOCAL_RANK=1 WORLD_SIZE=2").runId, format("launch-{}", getppid()));
}

}  // namespace
}  // namespace autoprof
