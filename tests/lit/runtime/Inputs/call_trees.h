// What the programs of random_program.py call. At the end they print what each thread ran, in the
// form of %show-trace. A note leaves no cleanup behind, which would change how exceptions pass.
#pragma once

#include <autoprof/autoprof.h>
#include <pthread.h>

#include <cstdint>
#include <cstdio>
#include <initializer_list>

using Function = void (*)(int depth);

struct Runner {
  pthread_t thread;
  Function first;
  uint64_t random;
  int callsLeft;
  FILE* notes;
  char* text;
  size_t size;
};

constexpr int kMostThreads = 64;
inline Runner runners[kMostThreads];
inline int started = 1;
inline pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
inline thread_local Runner* self = runners;

inline void note(int depth, const char* name) noexcept {
  std::fprintf(self->notes, "%*s%s\n", 2 * depth, "", name);
}

inline bool oneIn(unsigned count) noexcept {
  self->random = self->random * 6364136223846793005U + 1442695040888963407U;
  return (self->random >> 33U) % count == 0;
}

inline bool mayCall(int depth) noexcept {
  return depth < 150 && !oneIn(4) && self->callsLeft-- > 0;
}

[[gnu::noinline]] inline void fail() {
  throw 1;
}

struct Local {
  int depth;
  AUTOPROF_RANGE ~Local() { note(depth, "Local::~Local"); }
};

inline void becomeRunner(Runner* runner) {
  self = runner;
  char name[16];
  std::snprintf(name, sizeof name, "runner%d", static_cast<int>(self - runners));
  pthread_setname_np(pthread_self(), name);
  self->notes = open_memstream(&self->text, &self->size);
  std::fprintf(self->notes, "thread %s\n", name);
}

inline void tryCall(Function function, int depth) {
  self->callsLeft = 100;
  try {
    function(depth);
  } catch (int) {
  }
}

inline void* runThread(void* runner) {
  becomeRunner(static_cast<Runner*>(runner));
  tryCall(self->first, 1);
  return nullptr;
}

inline void spawn(Function function) noexcept {
  pthread_mutex_lock(&starting);
  if (started < kMostThreads) {
    Runner& runner = runners[started++];
    runner.first = function;
    runner.random = ~self->random;
    pthread_create(&runner.thread, nullptr, runThread, &runner);
  }
  pthread_mutex_unlock(&starting);
}

inline bool hasStarted(int runner) {
  pthread_mutex_lock(&starting);
  const bool has = runner < started;
  pthread_mutex_unlock(&starting);
  return has;
}

inline void runSteps(std::initializer_list<Function> functions) {
  becomeRunner(runners);
  int number = 0;
  AUTOPROF_STEP for (const Function function : functions) {
    std::fprintf(self->notes, "  ProfilerStep#%d\n", number++);
    tryCall(function, 2);
  }
  for (int i = 0; hasStarted(i); ++i) {
    if (i > 0) pthread_join(runners[i].thread, nullptr);
    std::fclose(runners[i].notes);
    std::fputs(runners[i].text, stdout);
  }
}
