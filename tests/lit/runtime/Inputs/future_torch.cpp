// A libtorch_cpu.so whose callbacks have changed: with RENAMED a function has another name, with
// GROWN the class has a new first field, and with COPIED it is passed by its address.
#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

// NOLINTBEGIN(misc-use-internal-linkage,readability-identifier-naming): these are PyTorch's.
namespace at {

enum class RecordScope : uint8_t { Function };

struct RecordFunctionCallback {
#ifdef GROWN
  uint64_t priority;
#endif
  void (*start)();
  void (*end)();
  double probability;
  std::array<bool, 13> flags;
#ifdef COPIED
  std::vector<int> devices;
#endif
};

struct Entry {
  RecordFunctionCallback callback;
  bool isEnabled;
  uint64_t handle;
};

struct Callbacks {
  std::vector<Entry> entries;
  bool isEnabled = true;
};

Callbacks& get_record_function_tls_() {
  static Callbacks callbacks;
  return callbacks;
}

uint64_t addThreadLocalCallback(RecordFunctionCallback callback) {
  static uint64_t lastHandle = 0;
  get_record_function_tls_().entries.push_back({std::move(callback), true, ++lastHandle});
  return lastHandle;
}

#ifndef RENAMED
uint64_t addGlobalCallback(RecordFunctionCallback callback) {
  return addThreadLocalCallback(std::move(callback));
}
#endif

void removeCallback(uint64_t handle) {
  std::vector<Entry>& entries = get_record_function_tls_().entries;
  const auto hasHandle = [&](const Entry& entry) { return entry.handle == handle; };
  entries.erase(std::remove_if(entries.begin(), entries.end(), hasHandle), entries.end());
}

std::array<uint64_t, 12> getStepCallbacks(RecordScope /*scope*/) {
  return {};
}

struct RecordFunction {
  const char* name() const;
  bool isAsync() const;

  const char* text;
};

const char* RecordFunction::name() const {
  return text;
}

bool RecordFunction::isAsync() const {
  return text == nullptr;
}

}  // namespace at

extern "C" int callbackCount() {
  return static_cast<int>(at::get_record_function_tls_().entries.size());
}
// NOLINTEND(misc-use-internal-linkage,readability-identifier-naming)
