#include "buffers.h"

#include <algorithm>
#include <cstring>
#include <future>

#include "contract.h"
#include "faults.h"
#include "layout.h"

namespace cudasim {
namespace {

using namespace std::chrono_literals;

constexpr size_t kPoisonedTail = 1024;
constexpr size_t kForeignSize = 4096;

// Not from the heap, so that freeing it crashes.
alignas(8) uint8_t foreignBuffer[kForeignSize];

thread_local int callbackDepth = 0;

struct CallbackScope {
  CallbackScope() { ++callbackDepth; }
  ~CallbackScope() { --callbackDepth; }
};

}  // namespace

// NOLINTNEXTLINE(bugprone-random-generator-seed): a failure should repeat.
Buffers::Buffers() {
  checkAtExit([] { buffers().checkNothingIsLeft(); });
}

void Buffers::setCallbacks(CUpti_BuffersCallbackRequestFunc request,
                           CUpti_BuffersCallbackCompleteFunc complete) {
  const std::lock_guard lock(mutex_);
  request_ = request;
  complete_ = complete;
  // Not std::thread, whose state would be a leak in a forked child.
  std::call_once(workerStarted_, [this] {
    const auto run = [](void* self) -> void* {
      static_cast<Buffers*>(self)->work();
      return nullptr;
    };
    pthread_t worker{};
    pthread_create(&worker, nullptr, run, this);
    pthread_detach(worker);
  });
}

bool Buffers::hasCallbacks() {
  const std::lock_guard lock(mutex_);
  return request_ != nullptr;
}

bool Buffers::inCallback() {
  return callbackDepth > 0;
}

void Buffers::add(const Record& record) {
  const std::lock_guard lock(mutex_);
  if (!request_) return;
  if (record.isWork() && fault(Fault::Drop)) {
    ++dropped_;
    return;
  }
  const bool perThread = cuptiVersion() >= 130000;
  Buffer& buffer = filling_[perThread ? std::this_thread::get_id() : std::thread::id()];
  if (buffer.used + stride(record.kind) > buffer.capacity) {
    retire(buffer);
    buffer = request();
  }
  if (stride(record.kind) > buffer.capacity) {
    ++dropped_;
    return;
  }
  write(buffer, record);
}

void Buffers::flush(bool forced) {
  if (fault(Fault::Contend)) contend("cuptiActivityFlushAll");
  if (fault(Fault::ForeignBuffer)) deliverForeignBuffer();
  if (forced && fault(Fault::LateBuffer)) deliverLateBuffer();
  const std::lock_guard delivery(deliveryMutex_);
  std::unique_lock lock(mutex_);
  const Time finishedBy = forced ? Time::max() : now();
  for (auto& [thread, buffer] : filling_) retire(buffer);
  std::vector<Buffer> ready = takeRetired(finishedBy);
  lock.unlock();
  // The callbacks run on a thread of CUPTI's, while the caller waits.
  std::thread([&] { deliver(std::move(ready)); }).join();
}

size_t Buffers::takeDroppedCount() {
  if (fault(Fault::Contend) && !inCallback()) contend("cuptiActivityGetNumDroppedRecords");
  const std::lock_guard lock(mutex_);
  return std::exchange(dropped_, 0);
}

void Buffers::loseStamps(uint32_t contextId) {
  const std::lock_guard lock(mutex_);
  const auto lose = [contextId](Buffer& buffer) {
    for (const Slot& slot : buffer.slots)
      if (slot.stampOffset && slot.contextId == contextId)
        std::memset(buffer.data + slot.offset + slot.stampOffset, 0, 2 * sizeof(uint64_t));
  };
  for (auto& [thread, buffer] : filling_) lose(buffer);
  for (Buffer& buffer : retired_) lose(buffer);
}

void Buffers::abandon() {
  const std::scoped_lock lock(deliveryMutex_, mutex_);
  filling_.clear();
  retired_.clear();
  held_.clear();
  request_ = nullptr;
  complete_ = nullptr;
}

Buffers::Buffer Buffers::request() {
  const std::lock_guard lock(mutex_);
  const CallbackScope scope;
  Buffer buffer;
  size_t maxRecords = 1;
  if (!request_) return buffer;
  request_(&buffer.data, &buffer.capacity, &maxRecords);
  if (!buffer.data || buffer.capacity == 0) {
    if (cuptiVersion() < 27) breach("a buffer was refused, which crashes CUPTI before version 27");
    return {};
  }
  if (reinterpret_cast<uintptr_t>(buffer.data) % 8) breach("a buffer is not aligned to 8 bytes");
  if (maxRecords != 0) breach("maxNumRecords was not set to 0");
  if (buffer.data == foreignBuffer) breach("another client's buffer was handed out");
  if (!held_.insert(buffer.data).second) breach("a buffer was handed out while CUPTI held it");
  return buffer;
}

void Buffers::write(Buffer& buffer, const Record& record) {
  uint8_t* place = buffer.data + buffer.used;
  const size_t defined = definedSize(record.kind);
  size_t size = stride(record.kind);
  std::memset(place, 0, defined);
  std::memcpy(place, record.data, std::min(record.size, defined));
  std::memset(place + defined, kPoison, size - defined);

  const bool truncated = record.isWork() && fault(Fault::Truncate);
  if (truncated) size /= 2;
  if (record.isWork() && fault(Fault::BadKind)) std::memset(place, 0, sizeof record.kind);
  buffer.slots.push_back(
      {buffer.used, size, record.stampOffset, record.contextId, record.finished});
  buffer.used += size;
  buffer.finished = std::max(buffer.finished, record.finished);
  if (truncated || static_cast<int64_t>(buffer.slots.size()) == fault(Fault::BufferRecords))
    retire(buffer);
}

void Buffers::retire(Buffer& buffer) {
  if (!buffer.data) return;
  if (fault(Fault::Shuffle)) shuffle(buffer);
  retired_.push_back(std::exchange(buffer, {}));
  wakeWorker_.notify_one();
}

std::vector<Buffers::Buffer> Buffers::takeRetired(Time finishedBy) {
  const auto first = std::stable_partition(retired_.begin(), retired_.end(), [&](Buffer& buffer) {
    return buffer.finished > finishedBy;
  });
  std::vector<Buffer> taken(std::make_move_iterator(first),
                            std::make_move_iterator(retired_.end()));
  retired_.erase(first, retired_.end());
  if (fault(Fault::Shuffle)) std::shuffle(taken.begin(), taken.end(), random_);
  return taken;
}

void Buffers::shuffle(Buffer& buffer) {
  const std::vector<uint8_t> ordered(buffer.data, buffer.data + buffer.used);
  std::shuffle(buffer.slots.begin(), buffer.slots.end(), random_);
  size_t offset = 0;
  for (Slot& slot : buffer.slots) {
    std::memcpy(buffer.data + offset, &ordered[slot.offset], slot.size);
    slot.offset = std::exchange(offset, offset + slot.size);
  }
}

void Buffers::deliver(std::vector<Buffer> buffers) {
  std::vector<std::thread> threads;
  for (Buffer& buffer : buffers) {
    if (fault(Fault::Parallel))
      threads.emplace_back([&] { complete(buffer); });
    else
      complete(buffer);
  }
  for (std::thread& thread : threads) thread.join();
}

void Buffers::complete(Buffer& buffer) {
  if (!buffer.data) return;
  const Time time = now();
  for (const Slot& slot : buffer.slots)
    if (slot.finished > time)
      std::memset(buffer.data + slot.offset + slot.stampOffset, 0, 2 * sizeof(uint64_t));
  std::memset(buffer.data + buffer.used, kPoison,
              std::min(kPoisonedTail, buffer.capacity - buffer.used));

  std::unique_lock lock(mutex_);
  held_.erase(buffer.data);
  const auto callback = complete_;
  lock.unlock();
  const CallbackScope scope;
  if (callback) callback(nullptr, 0, buffer.data, buffer.capacity, buffer.used);
}

// A client that holds a lock which its callbacks take deadlocks only now and then on real CUPTI.
void Buffers::contend(const char* caller) {
  auto other = std::async(std::launch::async, [this] {
    Buffer empty = request();
    complete(empty);
  });
  if (other.wait_for(std::chrono::seconds(fault(Fault::Contend))) == std::future_status::timeout)
    breach(std::string(caller) + " was called with a lock that the buffer callbacks take");
}

void Buffers::deliverForeignBuffer() {
  CUpti_ActivityKernel9 kernel{};
  kernel.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  kernel.name = "foreign";
  kernel.start = cuptiStamp(now() - 2us);
  kernel.end = kernel.start + 1000;
  const std::lock_guard delivery(deliveryMutex_);
  std::memcpy(foreignBuffer, &kernel, sizeof kernel);
  Buffer buffer{foreignBuffer, kForeignSize, stride(kernel.kind), {}, {}};
  complete(buffer);
}

void Buffers::deliverLateBuffer() {
  std::thread([this, buffer = request()]() mutable {
    std::this_thread::sleep_for(std::chrono::milliseconds(fault(Fault::LateBuffer)));
    complete(buffer);
    journal("returned a buffer late");
  }).detach();
}

void Buffers::work() {
  for (;;) {
    {
      std::unique_lock lock(mutex_);
      wakeWorker_.wait(lock, [this] { return !retired_.empty(); });
    }
    std::this_thread::sleep_for(1ms);
    const std::lock_guard delivery(deliveryMutex_);
    std::unique_lock lock(mutex_);
    std::vector<Buffer> ready = takeRetired(now());
    lock.unlock();
    deliver(std::move(ready));
  }
}

void Buffers::checkNothingIsLeft() {
  const std::lock_guard lock(mutex_);
  for (auto& [thread, buffer] : filling_) retire(buffer);
  if (!retired_.empty() && !forcedResult("cuptiActivityFlushAll") &&
      !forcedResult("cuptiActivityDisable"))
    breach("buffers were leaked: no forced flush followed the last record");
}

Buffers& buffers() {
  return immortal<Buffers>();
}

}  // namespace cudasim
