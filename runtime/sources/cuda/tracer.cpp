#include "sources/cuda/tracer.h"

#include <cstdlib>

#include "log/scope.h"
#include "support/format.h"
#include "support/log.h"
#include "system/abandon.h"
#include "system/freezable_mutex.h"
#include "system/threads.h"

namespace autoprof::cuda {
namespace {

constexpr const char* kStartedUnseen =
    "CUDA started without calling autoprof; leave CUDA_INJECTION64_PATH as autoprof set it, or "
    "choose later steps";

std::string sayMemoryIsMissing(const std::string& reason) {
  std::string note = "device memory is not tracked: " + reason;
  sayOnce(note);
  return note;
}

}  // namespace

class Tracer::WindowRecording final : public Recording {
 public:
  WindowRecording(Tracer& tracer, Harvests::Handle harvest, bool askedByName)
      : tracer_(tracer), harvest_(tracer.join(harvest)), askedByName_(askedByName) {}
  WindowRecording(const WindowRecording&) = delete;
  WindowRecording& operator=(const WindowRecording&) = delete;
  ~WindowRecording() override {
    if (!hasLeft_) orStandDown([&] { tracer_.leave(harvest_); });
  }

  void open() override {
    tracer_.harvests_.open(harvest_);
    tracer_.pairClocks();
  }

  void close() override {
    tracer_.pairClocks();
    tracer_.harvests_.close(harvest_);
  }

  void collect(const TimeBase& window, Collected& out) override {
    Session* session = tracer_.session_;
    if (!session) {
      explain(out);
      return;
    }
    session->drain(std::chrono::nanoseconds(window.end() - window.start()));
    hasLeft_ = true;
    Harvest harvest = tracer_.leave(harvest_);
    assemble(std::move(harvest), session->hardware(), window, out);
    // The driver may call us before it looks for a device.
    const bool sawNoDevice = out.gpu.devices.empty() && out.gpu.work.empty();
    if (sawNoDevice && Driver::known()->status() != CUDA_SUCCESS) explain(out);
    if (tracer_.attachedLateAt_ > window.startTicks()) {
      out.losses.notes.push_back(std::string("GPU work at the window's start is missing: ") +
                                 kStartedUnseen);
    }
  }

  void forgetBefore(Ticks start) override { tracer_.harvests_.forgetBefore(harvest_, start); }

  std::unique_ptr<Recording> copy() const override {
    return std::make_unique<WindowRecording>(tracer_, tracer_.harvests_.copy(harvest_),
                                             askedByName_);
  }

 private:
  void explain(Collected& out) const {
    const std::string reason =
        tracer_.whyNotAttached(tracer_.findDriverInBackground(), askedByName_);
    if (!reason.empty())
      sayOnce(out.losses.notes.emplace_back("GPU work is not traced: " + reason));
  }

  Tracer& tracer_;
  Harvests::Handle harvest_;
  bool askedByName_;
  bool hasLeft_ = false;
};

class Tracer::MemoryRecording final : public Recording {
 public:
  explicit MemoryRecording(Tracer& tracer) : tracer_(tracer) {}

  void collect(const TimeBase& /*window*/, Collected& out) override {
    const std::string reason = problem();
    if (!reason.empty()) out.losses.notes.push_back(sayMemoryIsMissing(reason));
  }

 private:
  /// None without a working driver, as `mem` is for the program's own pools too.
  std::string problem() const {
    if (Session* session = tracer_.session_) return session->followMemory();
    const Driver* driver = tracer_.findDriverInBackground();
    if (!driver) return "";
    if (const std::lock_guard lock(tracer_.mutex_); !tracer_.refusal_.empty()) {
      return tracer_.refusal_;
    }
    return driver->status() == CUDA_SUCCESS ? tracer_.whyNotAttached(driver, false) : "";
  }

  Tracer& tracer_;
};

void Tracer::attach() {
  const Driver* driver = Driver::find();
  if (!driver || decided_.exchange(true)) return;
  try {
    // Outside the lock, which a library's constructor may want while it holds the loader's.
    auto* session = new Session(*driver, process_, harvests_);
    // Handlers run in reverse, so this one saves the records before the driver and CUPTI go.
    std::atexit([] {
      guarded([] {
        if (Session* last = current.load()->session_) last->end();
      });
    });
    const std::lock_guard lock(mutex_);
    session_ = session;
    if (wantsMemory_) followMemory();
    if (windows_ > 0) session->start();
    pairClocks();
  } catch (const Unavailable& error) {
    refuse(error.what());
    if (wantsMemory_) sayMemoryIsMissing(error.what());
  }
}

void Tracer::refuse(const std::string& reason) {
  const std::lock_guard lock(mutex_);
  decided_ = true;
  refusal_ = reason;
}

void Tracer::attachIfCudaIsRunning() {
  if (decided_) return;
  const Driver* driver = Driver::find();
  if (driver && driver->status() == CUDA_SUCCESS) attach();
}

/// In a forked child the loader's lock may belong to a thread that is gone.
template <class Look>
void Tracer::lookInBackground(Look look) {
  if (isInForkedChild_ || isLookingInBackground_.exchange(true)) return;
  const auto run = [this, look] {
    muteThisThread();
    guarded(look);
    isLookingInBackground_ = false;
  };
  if (!startBackgroundThread("autoprof-loader", Urgency::Batch, run))
    isLookingInBackground_ = false;
}

void Tracer::attachInBackground() {
  if (decided_) return;
  lookInBackground([this] {
    const Driver* driver = Driver::find();
    if (decided_ || !driver || driver->status() != CUDA_SUCCESS) return;
    attachedLateAt_ = UINT64_MAX;
    attach();
    attachedLateAt_ = now();
  });
}

const Driver* Tracer::findDriverInBackground() {
  if (Driver::known() || !Driver::isMapped()) return Driver::known();
  lookInBackground([] { Driver::find(); });
  // The host may be waiting for this window with the loader's lock held. It then gets no reason.
  constexpr int kMostNaps = 500;
  for (int naps = 0; isLookingInBackground_ && naps < kMostNaps; ++naps) nap();
  return Driver::known();
}

std::unique_ptr<Recording> Tracer::record(const Options& window) {
  return std::make_unique<WindowRecording>(*this, harvests_.add(window),
                                           window.activities.gpuAskedByName);
}

void Tracer::pairClocks() {
  if (Session* session = session_) session->pairClocks();
}

void Tracer::followMemory() {
  wantsMemory_ = true;
  Session* session = session_;
  const std::string reason = session ? session->followMemory() : "";
  if (!reason.empty()) sayMemoryIsMissing(reason);
}

std::unique_ptr<Recording> Tracer::checkMemory() {
  return std::make_unique<MemoryRecording>(*this);
}

Tracer* Tracer::successorInChild() {
  abandon(this);
  if (Session* session = session_.exchange(nullptr)) {
    session->abandon();
    abandon(session);
  }
  auto* successor = new Tracer(process_);
  successor->isInForkedChild_ = true;
  successor->wantsMemory_ = wantsMemory_.load();
  if (decided_) {
    successor->refuse("this process was forked after CUDA had started, and cannot use it");
  }
  return successor;
}

Harvests::Handle Tracer::join(Harvests::Handle harvest) {
  const std::lock_guard lock(mutex_);
  ++windows_;
  if (Session* session = session_) session->start();
  return harvest;
}

Harvest Tracer::leave(Harvests::Handle harvest) {
  const std::lock_guard lock(mutex_);
  Session* session = session_;
  if (--windows_ == 0 && session) session->stop();
  return harvests_.take(harvest);
}

std::string Tracer::whyNotAttached(const Driver* driver, bool askedByName) {
  constexpr const char* kNotRunning =
      "CUDA is not running: the program has not used it, or found no device";
  if (!driver) {
    if (Driver::isMapped()) return "CUDA has not called autoprof, and may not be running";
    if (isGpuExpected()) return kNotRunning;
    if (!askedByName) return "";
    return "the program has not loaded libcuda.so.1: there is no NVIDIA driver, or it has not "
           "used CUDA; activities=cpu,nvtx leaves the GPU out";
  }
  if (const std::lock_guard lock(mutex_); !refusal_.empty()) return refusal_;
  switch (const CUresult status = driver->status()) {
    case CUDA_SUCCESS:
      hasMissedCudaStart_ = true;
      return kStartedUnseen;
    case CUDA_ERROR_NOT_INITIALIZED:
    case CUDA_ERROR_DEINITIALIZED:
      return kNotRunning;
    case CUDA_ERROR_NO_DEVICE:
      return "there is no CUDA device; check nvidia-smi and CUDA_VISIBLE_DEVICES";
    case CUDA_ERROR_STUB_LIBRARY:
      return "libcuda.so.1 is the toolkit's stub; take its folder off the library path";
    default:
      return format("the CUDA driver reports error {}", static_cast<int>(status));
  }
}

}  // namespace autoprof::cuda
