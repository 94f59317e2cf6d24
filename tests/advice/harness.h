// What the programs share: work of a known length, helper threads, and a loop that times itself.
#pragma once

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <functional>
#include <initializer_list>
#include <thread>
#include <vector>

// programs.py records the steps that are timed here.
constexpr int kWarmUpSteps = 2;
constexpr int kTimedSteps = 12;

inline double millisOf(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return 1e3 * static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_nsec);
}

/// Counts the thread's own CPU time, so the work is the same on any machine, and a rival delays it.
[[gnu::always_inline]] inline void spin(double millis) {
  const double end = millisOf(CLOCK_THREAD_CPUTIME_ID) + millis;
  while (millisOf(CLOCK_THREAD_CPUTIME_ID) < end) {
    // This is long enough that little of the time goes to reading the clock.
    for (int i = 0; i < 30000; ++i) asm volatile("" : "+r"(i));
  }
}

template <int Number>
[[gnu::noinline]] void phase(double millis) {
  spin(millis);
}

/// Runs in four functions, so that none of them is a hot spot.
inline void compute(double millis) {
  for (const auto part : {phase<0>, phase<1>, phase<2>, phase<3>}) part(millis / 4);
}

/// Stands for a disk or a network, whose real speed would differ from one machine to the next.
inline void waitForDevice(double millis) {
  std::this_thread::sleep_for(std::chrono::duration<double, std::milli>(millis));
}

/// The threads whose waits for a core tell how much the machine disturbed the run.
inline std::vector<pid_t> ownThreads;

inline double millisWaitedForCores() {
  double sum = 0;
  for (const pid_t thread : ownThreads) {
    char path[64];
    std::snprintf(path, sizeof path, "/proc/self/task/%d/schedstat", thread);
    if (FILE* file = std::fopen(path, "r")) {
      char line[128] = "";
      const char* second = std::fgets(line, sizeof line, file) ? std::strchr(line, ' ') : nullptr;
      if (second) sum += std::strtod(second, nullptr) / 1e6;
      std::fclose(file);
    }
  }
  return sum;
}

/// A thread that does its job once for each request.
class Helper {
 public:
  explicit Helper(const std::function<void()>& job) {
    sem_init(&requests_, 0, 0);
    sem_init(&results_, 0, 0);
    thread_ = std::thread([this, job] {
      id_ = gettid();
      do {
        sem_post(&results_);
        sem_wait(&requests_);
        if (!stopped_) job();
      } while (!stopped_);
    });
    await();
    ownThreads.push_back(id_);
  }
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;
  ~Helper() {
    stopped_ = true;
    request();
    thread_.join();
  }

  void request() { sem_post(&requests_); }
  void await() { sem_wait(&results_); }

 private:
  sem_t requests_{};
  sem_t results_{};
  pid_t id_ = 0;
  std::atomic<bool> stopped_ = false;
  std::thread thread_;
};

struct Loop {
  /// Gets the step's number, which is negative while the loop warms up.
  std::function<void(int)> step;
  std::function<void()> afterStep = [] {};
  /// Waits for work that the steps have only queued.
  std::function<void()> drain = [] {};

  /// Prints a step's mean time, and how long the threads waited for cores in it, in microseconds.
  void run() const {
    for (int number = -kWarmUpSteps; number < 0; ++number) pass(number);
    drain();
    const double waited = millisWaitedForCores();
    const double start = millisOf(CLOCK_MONOTONIC);
    for (int number = 0; number < kTimedSteps; ++number) pass(number);
    drain();
    const double millis = millisOf(CLOCK_MONOTONIC) - start;
    std::printf("%.1f %.1f\n", 1000 * millis / kTimedSteps,
                1000 * (millisWaitedForCores() - waited) / kTimedSteps);
  }

 private:
  [[autoprof::step]] void markedStep(int number) const { step(number); }

  void pass(int number) const {
    markedStep(number);
    afterStep();
  }
};

struct Program {
  const char* name;
  void (*run)(bool fixed);
};

/// The body of `main`. The arguments are a program's name, and `fixed` to remove its cause.
inline int runProgram(int argc, char** argv, std::initializer_list<Program> programs) {
  const bool fixed = argc == 3 && std::strcmp(argv[2], "fixed") == 0;
  for (const Program& program : programs) {
    if ((argc != 2 && !fixed) || std::strcmp(argv[1], program.name) != 0) continue;
    ownThreads.push_back(gettid());
    program.run(fixed);
    return 0;
  }
  std::fprintf(stderr, "usage: %s PROGRAM [fixed]\nThe programs:", argv[0]);
  for (const Program& program : programs) std::fprintf(stderr, " %s", program.name);
  std::fputc('\n', stderr);
  return 2;
}
