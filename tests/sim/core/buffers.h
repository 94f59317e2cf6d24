// The activity buffers: requested from the client, filled, and returned when CUPTI would.
#pragma once

#include <cupti.h>

#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <random>
#include <set>
#include <thread>
#include <vector>

#include "clock.h"

namespace cudasim {

struct Record {
  template <typename Fields>
  explicit Record(const Fields& fields) : kind(fields.kind), data(&fields), size(sizeof fields) {}

  CUpti_ActivityKind kind;
  const void* data;
  size_t size;
  // For GPU work: where its start and end lie in the record, its context, and when it is done.
  size_t stampOffset = 0;
  uint32_t contextId = 0;
  Time finished;

  bool isWork() const { return stampOffset != 0; }
};

class Buffers {
 public:
  Buffers();

  void setCallbacks(CUpti_BuffersCallbackRequestFunc request,
                    CUpti_BuffersCallbackCompleteFunc complete);
  bool hasCallbacks();
  static bool inCallback();

  void add(const Record& record);
  // Seals every buffer and returns those whose work has finished; if forced, the others too.
  void flush(bool forced);
  size_t takeDroppedCount();
  void loseStamps(uint32_t contextId);
  // Forgets the callbacks, and the buffers without returning them.
  void abandon();

 private:
  struct Slot {
    size_t offset, size, stampOffset;
    uint32_t contextId;
    Time finished;
  };

  struct Buffer {
    uint8_t* data = nullptr;
    size_t capacity = 0, used = 0;
    std::vector<Slot> slots;
    Time finished;
  };

  Buffer request();
  void write(Buffer& buffer, const Record& record);
  void retire(Buffer& buffer);
  std::vector<Buffer> takeRetired(Time finishedBy);
  void shuffle(Buffer& buffer);
  void deliver(std::vector<Buffer> buffers);
  void complete(Buffer& buffer);
  void contend(const char* caller);
  void deliverForeignBuffer();
  void deliverLateBuffer();
  void work();
  void checkNothingIsLeft();

  // Like CUPTI's own locks, these two are held while the client's callbacks run.
  std::mutex deliveryMutex_;
  std::recursive_mutex mutex_;
  std::condition_variable_any wakeWorker_;
  std::once_flag workerStarted_;

  CUpti_BuffersCallbackRequestFunc request_ = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete_ = nullptr;
  std::map<std::thread::id, Buffer> filling_;
  std::vector<Buffer> retired_;
  std::set<const uint8_t*> held_;
  size_t dropped_ = 0;
  std::mt19937 random_;
};

Buffers& buffers();

}  // namespace cudasim
