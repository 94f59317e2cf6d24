// Programs for one process without a GPU. Times are milliseconds.

#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <deque>
#include <mutex>

#include "harness.h"

namespace {

void train(double millis) {
  [[autoprof::range("forward")]] { compute(0.2 * millis); }
  [[autoprof::range("backward")]] { compute(0.7 * millis); }
  [[autoprof::range("update")]] { compute(0.1 * millis); }
}

// Fix: read the next batch during the step.
void readsInStep(bool fixed) {
  const auto read = [] { waitForDevice(7); };
  Helper loader(read);
  if (fixed) loader.request();
  Loop{[&](int) {
    [[autoprof::range("readBatch")]] {
      if (fixed) {
        loader.await();
        loader.request();
      } else {
        read();
      }
    }
    train(8);
  }}.run();
}

// Fix: decode on another thread.
void decodesInStep(bool fixed) {
  const auto decode = [] { compute(7); };
  Helper loader(decode);
  if (fixed) loader.request();
  Loop{[&](int) {
    [[autoprof::range("next_batch")]] {
      if (fixed) {
        loader.await();
        loader.request();
      } else {
        decode();
      }
    }
    train(8);
  }}.run();
}

// Fix: more loaders.
void tooFewLoaders(bool fixed) {
  std::deque<Helper> loaders;
  for (int count = fixed ? 4 : 1; count > 0; --count) {
    loaders
        .emplace_back([] {
          [[autoprof::range("download")]] { waitForDevice(15); }
        })
        .request();
  }
  Loop{[&](int number) {
    Helper& loader = loaders[(number + kWarmUpSteps) % loaders.size()];
    [[autoprof::range("wait for data")]] { loader.await(); }
    loader.request();
    train(5);
  }}.run();
}

// Fix: do not evaluate after each step.
void evaluatesBetweenSteps(bool fixed) {
  Loop{[](int) { train(6); },
       [&] {
         if (fixed) return;
         [[autoprof::range("evaluate")]] { compute(9); }
       }}
      .run();
}

// Fix: do not flush the log after each step. No range marks that code.
void logsBetweenSteps(bool fixed) {
  Loop{[](int) { train(6); }, [&] { waitForDevice(fixed ? 0 : 9); }}.run();
}

// Fix: do not sleep before a result that is there already.
void sleepsToPoll(bool fixed) {
  Loop{[&](int) {
    train(6);
    [[autoprof::range("pollStatus")]] { waitForDevice(fixed ? 0 : 9); }
  }}.run();
}

// Fix: the writer gives up the lock before it writes.
void waitsForLock(bool fixed) {
  std::mutex statistics;
  Helper writer([&] {
    std::unique_lock lock(statistics);
    if (fixed) lock.unlock();
    waitForDevice(15);
  });
  Loop{[&](int) {
    writer.request();
    train(6);
    [[autoprof::range("countTokens")]] { const std::lock_guard lock(statistics); }
  }}.run();
}

// Fix: let the helper finish during the next step.
void waitsForHelper(bool fixed) {
  Helper compressor([] { compute(7); });
  if (fixed) compressor.request();
  Loop{[&](int) {
    train(8);
    [[autoprof::range("saveCheckpoint")]] {
      if (!fixed) compressor.request();
      compressor.await();
      if (fixed) compressor.request();
    }
  }}.run();
}

/// Threads and children that start later inherit the core.
void pinToThisCore() {
  cpu_set_t core;
  CPU_ZERO(&core);
  CPU_SET(sched_getcpu(), &core);
  sched_setaffinity(0, sizeof core, &core);
}

// Fix: another process no longer shares the core.
void sharesCoreWithProcess(bool fixed) {
  if (!fixed) pinToThisCore();
  const pid_t rival = fork();
  if (rival == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    spin(5000);
    _exit(0);
  }
  if (rival < 0) std::abort();
  Loop{[](int) { train(8); }}.run();
  kill(rival, SIGKILL);
  waitpid(rival, nullptr, 0);
}

// Fix: a thread that polls no longer inherits the stepping thread's core.
void sharesCoreWithThread(bool fixed) {
  if (!fixed) pinToThisCore();
  std::atomic<bool> done = false;
  Helper poller([&] {
    while (!done) compute(0.2);
  });
  poller.request();
  Loop{[](int) { train(8); }}.run();
  done = true;
}

[[gnu::noinline]] void findDuplicates() {
  spin(11);
}

// Fix: the search is not needed.
void searchesEachStep(bool fixed) {
  Loop{[&](int) {
    [[autoprof::range("buildIndex")]] {
      compute(1);
      if (!fixed) findDuplicates();
    }
    train(3);
  }}.run();
}

// Fix: do not copy. The time is in libc, which may have no symbols.
void copiesEachStep(bool fixed) {
  const std::vector<char> weights(4 << 20, 1);
  std::vector<char> copy(weights.size());
  Loop{[&](int) {
    [[autoprof::range("snapshot")]] {
      const double end = millisOf(CLOCK_THREAD_CPUTIME_ID) + (fixed ? 0 : 12);
      while (millisOf(CLOCK_THREAD_CPUTIME_ID) < end) {
        std::memcpy(copy.data(), weights.data(), weights.size());
        asm volatile("" : : "r"(copy.data()) : "memory");
      }
    }
    train(3);
  }}.run();
}

/// Two threads sweep their rows, and meet at a barrier.
void runTeam(double ownRows, double otherRows) {
  pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, nullptr, 2);
  const auto sweep = [&](double rows) {
    [[autoprof::range("sweep")]] { compute(rows); }
    [[autoprof::range("barrier")]] { pthread_barrier_wait(&barrier); }
  };
  Helper other([&] { sweep(otherRows); });
  Loop{[&](int) {
    other.request();
    sweep(ownRows);
  }}.run();
}

// Fix, for both: an even split.
void otherThreadHasMore(bool fixed) {
  runTeam(fixed ? 9 : 2, fixed ? 9 : 16);
}

void ownThreadHasMore(bool fixed) {
  runTeam(fixed ? 9 : 16, fixed ? 9 : 2);
}

// Fix, for both: the one slow step does not happen.
void collectsGarbageOnce(bool fixed) {
  Loop{[&](int number) {
    train(6);
    if (fixed || number != 7) return;
    [[autoprof::range("collectGarbage")]] { compute(90); }
  }}.run();
}

void reloadsOnce(bool fixed) {
  Loop{[&](int number) {
    [[autoprof::range("checkConfig")]] { waitForDevice(!fixed && number == 10 ? 120 : 0); }
    train(6);
  }}.run();
}

// Fix: the history no longer grows.
void historyGrows(bool fixed) {
  Loop{[&](int number) {
    train(4);
    [[autoprof::range("scanHistory")]] { compute(1 + (fixed || number < 0 ? 0 : 2 * number)); }
  }}.run();
}

void spreadWork(bool /*fixed*/) {
  Loop{[](int) { train(12); }}.run();
}

void evenTeam(bool /*fixed*/) {
  runTeam(12, 12);
}

void prefetches(bool /*fixed*/) {
  Helper loader([] {
    [[autoprof::range("readBatch")]] {
      waitForDevice(3);
      compute(2);
    }
  });
  loader.request();
  Loop{[&](int) {
    [[autoprof::range("wait for data")]] { loader.await(); }
    loader.request();
    train(12);
  }}.run();
}

void writesInBackground(bool /*fixed*/) {
  Helper writer([] {
    [[autoprof::range("writeLog")]] { waitForDevice(10); }
  });
  Loop{[&](int) {
    train(12);
    writer.request();
  }}.run();
}

// Batches differ in size by up to a fifth, and each step has a short wait.
void variesALittle(bool /*fixed*/) {
  Loop{[](int number) {
    train(11 + 0.5 * ((number + kWarmUpSteps) * 3 % 5));
    [[autoprof::range("report")]] { waitForDevice(0.2); }
  }}.run();
}

}  // namespace

int main(int argc, char** argv) {
  return runProgram(argc, argv,
                    {{"reads-in-step", readsInStep},
                     {"decodes-in-step", decodesInStep},
                     {"too-few-loaders", tooFewLoaders},
                     {"evaluates-between-steps", evaluatesBetweenSteps},
                     {"logs-between-steps", logsBetweenSteps},
                     {"sleeps-to-poll", sleepsToPoll},
                     {"waits-for-lock", waitsForLock},
                     {"waits-for-helper", waitsForHelper},
                     {"shares-core-with-process", sharesCoreWithProcess},
                     {"shares-core-with-thread", sharesCoreWithThread},
                     {"searches-each-step", searchesEachStep},
                     {"copies-each-step", copiesEachStep},
                     {"other-thread-has-more", otherThreadHasMore},
                     {"own-thread-has-more", ownThreadHasMore},
                     {"collects-garbage-once", collectsGarbageOnce},
                     {"reloads-once", reloadsOnce},
                     {"history-grows", historyGrows},
                     {"spread-work", spreadWork},
                     {"even-team", evenTeam},
                     {"prefetches", prefetches},
                     {"writes-in-background", writesInBackground},
                     {"varies-a-little", variesALittle}});
}
