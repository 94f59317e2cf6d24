#include "sources/cuda/kineto.h"

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <mutex>
#include <set>

#include "log/scope.h"
#include "support/log.h"
#include "system/imports.h"

namespace autoprof::cuda {
namespace {

/// CUPTI's functions, as Kineto would have called them.
struct Originals {
  decltype(&cuptiSubscribe) subscribe;
  decltype(&cuptiUnsubscribe) unsubscribe;
  decltype(&cuptiEnableCallback) enableCallback;
  decltype(&cuptiEnableDomain) enableDomain;
  decltype(&cuptiActivityRegisterTimestampCallback) registerClock;
  decltype(&cuptiActivityRegisterCallbacks) registerCallbacks;
  decltype(&cuptiActivityEnable) enable;
  decltype(&cuptiActivityDisable) disable;
  decltype(&cuptiActivityFlushAll) flushAll;
};
Originals real;

std::atomic<RecordOwner*> recordOwner{nullptr};
std::atomic<bool> isRedirected{false};
std::atomic<bool> isClockReplaced{false};

// What Kineto has registered. CUPTI gets these at the start of each of Kineto's turns.
std::atomic<CUpti_TimestampCallbackFunc> kinetosClock{nullptr};
std::atomic<CUpti_BuffersCallbackRequestFunc> kinetosRequest{nullptr};
std::atomic<CUpti_BuffersCallbackCompleteFunc> kinetosComplete{nullptr};

std::atomic<bool> hasKinds{false};
std::atomic<int64_t> buffersOut{0};

/// Orders Kineto's calls. The owner never takes it.
std::mutex turnMutex;

std::set<CUpti_ActivityKind>& enabledKinds() {
  static auto& kinds = *new std::set<CUpti_ActivityKind>;
  return kinds;
}

/// Kineto subscribes only to learn of new contexts, for on-demand traces, and to finalise CUPTI.
/// If it is refused it records no GPU work, so it gets a subscription that never calls.
CUpti_SubscriberHandle idleSubscription() {
  return reinterpret_cast<CUpti_SubscriberHandle>(&real);
}

CUptiResult subscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* data) {
  if (!recordOwner) return real.subscribe(handle, callback, data);
  *handle = idleSubscription();
  return CUPTI_SUCCESS;
}

CUptiResult unsubscribe(CUpti_SubscriberHandle handle) {
  return handle == idleSubscription() ? CUPTI_SUCCESS : real.unsubscribe(handle);
}

CUptiResult enableCallback(uint32_t on, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
                           CUpti_CallbackId id) {
  return handle == idleSubscription() ? CUPTI_SUCCESS : real.enableCallback(on, handle, domain, id);
}

/// Kineto's teardown begins with this call, and is skipped if that fails.
CUptiResult enableDomain(uint32_t on, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain) {
  if (handle != idleSubscription()) return real.enableDomain(on, handle, domain);
  if (!on) return CUPTI_SUCCESS;
  guarded([] {
    sayOnce(
        "TEARDOWN_CUPTI is ignored: torch.profiler would finalise the CUPTI that autoprof uses; "
        "the option cupti_detach does that after a window");
  });
  return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
}

CUptiResult registerClock(CUpti_TimestampCallbackFunc clock) {
  kinetosClock = clock;
  if (recordOwner && !isKinetoRecording()) return CUPTI_SUCCESS;
  isClockReplaced = true;
  return real.registerClock(clock);
}

void requestBuffer(uint8_t** buffer, size_t* size, size_t* maxRecords) {
  kinetosRequest.load()(buffer, size, maxRecords);
  if (*buffer) ++buffersOut;
}

void completeBuffer(CUcontext context, uint32_t stream, uint8_t* buffer, size_t size,
                    size_t validSize) {
  kinetosComplete.load()(context, stream, buffer, size, validSize);
  if (buffer) --buffersOut;
}

CUptiResult registerCallbacks(CUpti_BuffersCallbackRequestFunc request,
                              CUpti_BuffersCallbackCompleteFunc complete) {
  if (!recordOwner || !request || !complete) return real.registerCallbacks(request, complete);
  kinetosRequest = request;
  kinetosComplete = complete;
  return CUPTI_SUCCESS;
}

void beginTurn(RecordOwner& owner) {
  owner.lendRecords();
  if (const CUpti_TimestampCallbackFunc clock = kinetosClock) {
    isClockReplaced = true;
    real.registerClock(clock);
  }
  if (kinetosRequest) real.registerCallbacks(requestBuffer, completeBuffer);
}

void endTurnIfDone(RecordOwner& owner) {
  if (!isKinetoRecording()) guarded([&] { owner.reclaimRecords(); });
}

CUptiResult enable(CUpti_ActivityKind kind) {
  RecordOwner* owner = recordOwner;
  if (!owner) return real.enable(kind);
  const std::lock_guard lock(turnMutex);
  guarded([&] {
    enabledKinds().insert(kind);
    if (!hasKinds.exchange(true)) beginTurn(*owner);
  });
  return real.enable(kind);
}

CUptiResult disable(CUpti_ActivityKind kind) {
  RecordOwner* owner = recordOwner;
  if (!owner) return real.disable(kind);
  const std::lock_guard lock(turnMutex);
  // Kineto registers its callbacks each time it starts, so it started before autoprof came.
  if (!kinetosRequest) {
    if (!owner->hasEverRecorded()) return real.disable(kind);
    guarded([] {
      sayOnce(
          "torch.profiler's trace lacks GPU work: it was running when autoprof started and took "
          "CUPTI's records; start autoprof first");
    });
    return CUPTI_SUCCESS;
  }
  // It disables its kinds again when it is stopped during a pause. They may be ours by then.
  if (!guarded([&] { return enabledKinds().erase(kind); })) return CUPTI_SUCCESS;
  const CUptiResult result = real.disable(kind);
  hasKinds = !enabledKinds().empty();
  endTurnIfDone(*owner);
  return result;
}

CUptiResult flushAll(uint32_t flags) {
  RecordOwner* owner = recordOwner;
  if (!owner) return real.flushAll(flags);
  const std::lock_guard lock(turnMutex);
  // A forced flush out of turn would cut off our work in flight.
  const bool mayFlush = isKinetoRecording() || !owner->hasEverRecorded();
  const CUptiResult result = mayFlush ? real.flushAll(flags) : CUPTI_SUCCESS;
  endTurnIfDone(*owner);
  return result;
}

std::optional<Imports> findKineto() {
  for (const char* library : {"libtorch_cpu.so", "libkineto.so"}) {
    std::optional<Imports> imports = Imports::of(library);
    if (imports && imports->has("cuptiActivityEnable")) return imports;
  }
  return std::nullopt;
}

uint64_t readDate() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

/// CUPTI's own clock is the date, and cycles since the machine started are decades from that.
bool countsCycles(const Cupti& cupti) {
  constexpr std::chrono::nanoseconds kYear = std::chrono::hours(24 * 365);
  uint64_t stamp = 0;
  return cupti.getTimestamp(&stamp) == CUPTI_SUCCESS &&
         std::abs(static_cast<int64_t>(stamp - readDate())) > kYear.count();
}

}  // namespace

bool isKinetoLoaded() {
  return findKineto().has_value();
}

void shareCuptiWithKineto(RecordOwner& owner) {
  if (isRedirected) return;
  const std::optional<Imports> kineto = findKineto();
  if (!kineto || isRedirected.exchange(true)) return;
  bool isWhole = true;
  const auto redirect = [&](const char* symbol, auto* replacement, auto*& original) {
    isWhole &= !kineto->has(symbol) || kineto->redirect(symbol, replacement, original);
  };
  redirect("cuptiSubscribe", subscribe, real.subscribe);
  redirect("cuptiUnsubscribe", unsubscribe, real.unsubscribe);
  redirect("cuptiEnableCallback", enableCallback, real.enableCallback);
  redirect("cuptiEnableDomain", enableDomain, real.enableDomain);
  redirect("cuptiActivityRegisterTimestampCallback", registerClock, real.registerClock);
  redirect("cuptiActivityRegisterCallbacks", registerCallbacks, real.registerCallbacks);
  redirect("cuptiActivityEnable", enable, real.enable);
  redirect("cuptiActivityDisable", disable, real.disable);
  redirect("cuptiActivityFlushAll", flushAll, real.flushAll);
  if (isWhole) {
    recordOwner = &owner;
  } else {
    sayOnce(
        "torch.profiler and autoprof cannot take turns at CUPTI, as the system forbids redirecting "
        "PyTorch's calls; if both run, either may lose GPU work, so use one at a time");
  }
}

void stopSharingWithKineto() {
  recordOwner = nullptr;
}

bool isKinetoRecording() {
  return hasKinds || buffersOut > 0;
}

bool undoKinetosClock(const Cupti& cupti) {
  if (!real.registerClock || (!isClockReplaced && !countsCycles(cupti))) return false;
  isClockReplaced = true;
  real.registerClock(readDate);
  return true;
}

}  // namespace autoprof::cuda
