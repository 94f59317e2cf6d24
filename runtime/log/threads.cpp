#include "log/threads.h"

#include <pthread.h>
#include <sys/prctl.h>

#include <mutex>
#include <stdexcept>
#include <unordered_map>
#include <utility>

#include "log/chunk_log.h"
#include "log/ranges.h"
#include "log/recorder.h"
#include "log/scope.h"
#include "log/signal_stack.h"
#include "support/mutex.h"
#include "system/abandon.h"
#include "system/process.h"

namespace autoprof {
namespace {

/// The newest names, so that a host with new threads at every step costs bounded memory.
class RecentNames {
 public:
  void set(uint32_t threadId, std::string_view name) {
    if (newer_.size() >= kGeneration) older_ = std::exchange(newer_, {});
    newer_[threadId] = name;
  }
  std::string find(uint32_t threadId) const {
    for (const auto* names : {&newer_, &older_}) {
      if (const auto found = names->find(threadId); found != names->end()) return found->second;
    }
    return {};
  }
  void copyTo(std::map<uint32_t, std::string>& all) const {
    for (const auto* names : {&older_, &newer_}) {
      for (const auto& [threadId, name] : *names) all[threadId] = name;
    }
  }

 private:
  static constexpr size_t kGeneration = 8192;
  std::unordered_map<uint32_t, std::string> newer_;
  std::unordered_map<uint32_t, std::string> older_;
};

struct Names {
  RecentNames given;
  RecentNames atExit;
};

Mutex namesMutex;
Names* names = nullptr;  ///< never destroyed

pthread_key_t exitKey;

void leaveLane(Lane& lane) {
  takeBackSignalStack(lane);
  threadState.lane = nullptr;
  giveBackLane(lane);
}

[[gnu::noinline]] Lane* makeLane() {
  const CriticalSection section;
  Lane* lane = takeLane();
  if (!lane) throw std::bad_alloc();
  lane->threadId = currentThreadId();
  lane->errnoPlace = &errno;
  pthread_setspecific(exitKey, lane);
  threadState.lane = lane;
  return lane;
}

void onThreadExit(void* /*lastLane*/) {
  guarded([&] {
    if (Lane* lane = threadState.lane) {
      endAllRanges(*lane);
      popAllRanges(*lane);
      leaveLane(*lane);
    }
    threadState.isExiting = true;

    std::array<char, 17> name{};
    prctl(PR_GET_NAME, name.data());
    rememberThreadName(currentThreadId(), name.data());
  });
}

}  // namespace

void startThreadTracking() {
  names = new Names;
  if (pthread_key_create(&exitKey, onThreadExit) != 0) {
    throw std::runtime_error("the process has no thread-specific key left");
  }
}

Lane* recordingLane() {
  if (!mayRecord()) return nullptr;
  Lane* lane = threadState.lane ? threadState.lane : makeLane();
  if (wantsSignalStacks.load(std::memory_order_relaxed) && !lane->hasSignalStack) {
    provideSignalStack(*lane);
  }
  return lane;
}

// A thread that never had a lane gets no exit handler, and glibc then has it free the remains of
// other threads. One that goes on freeing for longer than that is alive.
bool BriefLane::mayBePastExit() {
  constexpr uint16_t kMostFreesAtExit = 4096;
  static __thread uint16_t frees __attribute__((tls_model("initial-exec")));
  if (frees == kMostFreesAtExit) return false;
  ++frees;
  return true;
}

void BriefLane::giveBackIfUnused() {
  if (lane_->depth > 0 || lane_->scopeCount > 0 || lane_->pushedCount > 0) return;
  if (threadState.isExiting) pthread_setspecific(exitKey, nullptr);
  leaveLane(*lane_);
}

void nameThread(uint32_t threadId, std::string_view name) {
  const std::lock_guard lock(namesMutex);
  names->given.set(threadId, name);
}

void rememberThreadName(uint32_t threadId, std::string_view name) {
  const std::lock_guard lock(namesMutex);
  names->atExit.set(threadId, name);
}

std::string nameOfThread(uint32_t threadId) {
  std::string live = threadName(threadId);
  const std::lock_guard lock(namesMutex);
  if (std::string given = names->given.find(threadId); !given.empty()) return given;
  return live.empty() ? names->atExit.find(threadId) : live;
}

std::map<uint32_t, std::string> namesOfAllThreads() {
  std::map<uint32_t, std::string> all;
  for (const uint32_t threadId : liveThreadIds()) all[threadId] = threadName(threadId);
  const std::lock_guard lock(namesMutex);
  std::map<uint32_t, std::string> ended;
  names->atExit.copyTo(ended);
  for (auto& [threadId, name] : ended) {
    if (all[threadId].empty()) all[threadId] = std::move(name);
  }
  names->given.copyTo(all);
  return all;
}

void resetThreadsInChild() {
  if (namesMutex.resetInChild()) abandonInPlace(*names);
  if (Lane* lane = threadState.lane) {
    lane->threadId = currentThreadId();
    lane->needsContext = true;
    lane->fastLimit = nullptr;
  }
}

}  // namespace autoprof
