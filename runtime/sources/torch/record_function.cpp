#include "sources/torch/record_function.h"

#include <dlfcn.h>

#include <cstring>

#include "support/format.h"

namespace autoprof::torch {
namespace {

template <class Function>
void require(Function*& function, void* library, const char* symbol) {
  function = reinterpret_cast<Function*>(dlsym(library, symbol));
  if (function) return;
  dlerror();
  throw Unavailable(format("it has no function {}", symbol));
}

/// Hands the library callbacks for this thread alone, and reads back what it made of them. None of
/// them is ever called.
class LayoutCheck {
 public:
  LayoutCheck(void* library, void (*remove)(CallbackHandle)) : remove_(remove) {
    require(add_, library, "_ZN2at22addThreadLocalCallbackENS_22RecordFunctionCallbackE");
    require(threadCallbacks_, library, "_ZN2at24get_record_function_tls_Ev");
    require(stepCallbacks_, library, "_ZN2at16getStepCallbacksENS_11RecordScopeE");
  }

  bool passes() const { return keepsAsGiven() && picksByScope(); }

 private:
  struct Entry {
    Callback callback;
    bool isEnabled;
    CallbackHandle handle;
  };
  struct ThreadCallbacks {
    const char* begin;
    const char* end;
    const char* capacity;
    bool isEnabled;
  };
  /// A class that has grown finds zeros in its new fields.
  struct PaddedCallback {
    Callback callback;
    std::array<uint64_t, 32> zeros{};
  };
  /// It begins with a small vector, which holds its first four pairs in place.
  struct StepCallbacks {
    const void* items;
    uint32_t size;
    uint32_t capacity;
    std::array<std::array<uintptr_t, 2>, 4> pairs;
    std::array<uint64_t, 128> rest;
  };

  static Callback marked() {
    Callback callback;
    callback.start = [](const RecordFunction&) { return std::unique_ptr<ObserverContext>(); };
    callback.end = [](const RecordFunction&, ObserverContext*) {};
    return callback;
  }

  /// A class that is no longer trivial to copy is passed by its address, and finds zeros there.
  CallbackHandle add(const Callback& callback) const {
    PaddedCallback blank;
    return add_({callback}, &blank);
  }

  bool keepsAsGiven() const {
    const Callback callback = marked();
    const ThreadCallbacks& list = threadCallbacks_();
    const ptrdiff_t sizeBefore = list.end - list.begin;
    const CallbackHandle handle = add(callback);
    Entry entry{};
    if (list.end - list.begin == sizeBefore + static_cast<ptrdiff_t>(sizeof entry)) {
      std::memcpy(&entry, list.end - sizeof entry, sizeof entry);
    }
    remove_(handle);
    return entry.handle == handle && entry.callback.start == callback.start &&
           entry.callback.end == callback.end;
  }

  bool picksByScope() const {
    // Such a thread picks no callback at all.
    if (!threadCallbacks_().isEnabled) return true;
    Callback callback = marked();
    callback.samplingProbability = 1;
    callback.scopes[Callback::kUserScope] = true;
    const std::array pair{reinterpret_cast<uintptr_t>(callback.start),
                          reinterpret_cast<uintptr_t>(callback.end)};
    const auto pick = [&](size_t scope) { return stepCallbacks_(static_cast<uint8_t>(scope)); };
    const uint32_t usersBefore = pick(Callback::kUserScope).size;
    const uint32_t othersBefore = pick(0).size;
    const CallbackHandle handle = add(callback);
    const StepCallbacks users = pick(Callback::kUserScope);
    const uint32_t others = pick(0).size;
    remove_(handle);
    return others == othersBefore && users.size == usersBefore + 1 &&
           (users.size > users.pairs.size() || users.pairs[usersBefore] == pair);
  }

  CallbackHandle (*add_)(PaddedCallback, PaddedCallback*) = nullptr;
  void (*remove_)(CallbackHandle);
  const ThreadCallbacks& (*threadCallbacks_)() = nullptr;
  StepCallbacks (*stepCallbacks_)(uint8_t scope) = nullptr;
};

}  // namespace

RecordFunctionApi::RecordFunctionApi(void* library) {
  require(addGlobalCallback, library, "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE");
  require(removeCallback, library, "_ZN2at14removeCallbackEm");
  require(name, library, "_ZNK2at14RecordFunction4nameEv");
  require(isAsync, library, "_ZNK2at14RecordFunction7isAsyncEv");
  if (!LayoutCheck(library, removeCallback).passes()) {
    throw Unavailable("its RecordFunctionCallback has a layout that autoprof does not know");
  }
  profilerType_ =
      reinterpret_cast<int (*)()>(dlsym(library, "_ZN5torch8profiler4impl12profilerTypeEv"));
  if (!profilerType_) dlerror();
}

}  // namespace autoprof::torch
