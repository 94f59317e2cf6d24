// What a CUPTI client has asked for, and the callbacks and records that follow from it.
#pragma once

#include <cupti.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <unordered_map>

#include "buffers.h"
#include "clock.h"

namespace cudasim {

constexpr size_t kCallbackIds = 1024;

// One flag for each callback id of each domain.
class CallbackFlags {
 public:
  bool has(CUpti_CallbackDomain domain, uint32_t id) const;
  void set(CUpti_CallbackDomain domain, uint32_t id, bool on);
  void setAll(CUpti_CallbackDomain domain, bool on);

 private:
  std::array<std::array<std::atomic<bool>, kCallbackIds>, CUPTI_CB_DOMAIN_SIZE> flags_{};
};

class Tracing {
 public:
  void subscribe(CUpti_CallbackFunc callback, void* userData);
  void unsubscribe();
  bool isSubscribed() const { return callback_ != nullptr; }
  // Calls the subscriber, if it has enabled this callback.
  void notify(CUpti_CallbackDomain domain, uint32_t id, const void* data);
  // The domain of the callback that this thread is in, or INVALID.
  static CUpti_CallbackDomain callbackDomain();
  static bool inApiExitCallback();

  void setEnabled(CUpti_ActivityKind kind, bool on);
  bool isEnabled(CUpti_ActivityKind kind) const;
  bool anyEnabled() const { return kinds_ != 0; }
  // Buffers the record, if its kind is enabled.
  void emit(const Record& record);

  // A copy that CUPTI owns until it is finalised.
  const char* ownName(const std::string& name);
  uint32_t nextCorrelation();
  uint32_t threadId() const;

  void finalize();
  // As CUPTI after a fatal error: tells the subscriber and finalises itself.
  void die();
  // As a second client that never subscribes.
  static void stealBuffers();
  void disableAllKinds() { kinds_ = 0; }

  CallbackFlags callbacks;
  CallbackFlags filteredApis;
  std::atomic<bool> systemThreadIds = false;
  std::atomic<bool> hasEnabledSinceSubscribing = false;
  std::atomic<bool> dead = false;

 private:
  std::atomic<CUpti_CallbackFunc> callback_ = nullptr;
  void* userData_ = nullptr;
  std::recursive_mutex emitMutex_;  // no record of a kind follows its disabling
  std::atomic<uint64_t> kinds_ = 0;
  std::atomic<uint32_t> correlation_ = 0;
  std::mutex namesMutex_;
  std::unordered_map<std::string, std::string> names_;
};

Tracing& tracing();

// As cuptiGetCallbackName gives it, with its release suffix; null for an unknown id.
const char* callbackName(CUpti_CallbackDomain domain, uint32_t id);

}  // namespace cudasim
