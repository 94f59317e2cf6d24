// Programs for several MPI ranks. Times are milliseconds. Those with more than two ranks work on
// simulated GPUs, so that two cores are enough.

#include <mpi.h>

#include "device.h"
#include "harness.h"

namespace {

int rank() {
  int own = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &own);
  return own;
}

/// Sleeps between polls, as MPI's own wait would take the core from a rank that has work.
[[autoprof::range("MPI_Allreduce")]] void allReduce() {
  double sum = 1;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
  for (int done = 0; !done; waitForDevice(done ? 0 : 0.05)) {
    for (int poll = 0; poll < 10 && !done; ++poll) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

void runSteps(const std::function<void()>& work) {
  Loop{[&](int) {
         work();
         allReduce();
       },
       [] {}, [] { MPI_Barrier(MPI_COMM_WORLD); }}
      .run();
}

// Fix: rank 1 no longer checks the solution on its own.
void oneRankValidates(bool fixed) {
  runSteps([&] {
    [[autoprof::range("solve")]] { compute(6); }
    if (fixed || rank() != 1) return;
    [[autoprof::range("validate")]] { compute(9); }
  });
}

// Fix: rank 2 gets a GPU as fast as the others.
void oneGpuIsSlow(bool fixed) {
  runSteps([&] {
    runModel(!fixed && rank() == 2 ? 20 : 8);
    synchronize();
  });
}

// Fix, for both: an even split.
void halfTheRanksHaveMore(bool fixed) {
  const double uneven = rank() < 2 ? 22 : 2;
  runSteps([&] {
    runModel(fixed ? 12 : uneven);
    synchronize();
  });
}

void oneRankHasLittle(bool fixed) {
  const double uneven = rank() < 2 ? 23 : 2;
  runSteps([&] {
    runModel(fixed ? 16 : uneven);
    synchronize();
  });
}

void evenRanks(bool /*fixed*/) {
  runSteps([] {
    [[autoprof::range("solve")]] { compute(15); }
  });
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int status = runProgram(argc, argv,
                                {{"one-rank-validates", oneRankValidates},
                                 {"one-gpu-is-slow", oneGpuIsSlow},
                                 {"half-the-ranks-have-more", halfTheRanksHaveMore},
                                 {"one-rank-has-little", oneRankHasLittle},
                                 {"even-ranks", evenRanks}});
  MPI_Finalize();
  return status;
}
