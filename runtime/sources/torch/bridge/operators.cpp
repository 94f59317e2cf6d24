// Reads what PyTorch keeps in inline code, whose layout differs between versions and string ABIs.
// It is compiled on the user's machine, so it includes as little as it can.
#include "operators.h"

#include <ATen/core/TensorBase.h>
#include <ATen/core/ivalue.h>
#include <ATen/record_function.h>

#include <array>
#include <atomic>
#include <cstring>
#include <new>
#include <unordered_set>

#include "torch_inputs.h"

namespace autoprof::torch {
namespace {

// PyTorch's profiler leaves out the items of a longer list too.
constexpr size_t kLongestList = 30;

InternName* internName = nullptr;

uint32_t siteOfDtype(caffe2::TypeMeta dtype) {
  static std::array<std::atomic<uint32_t>, 256> sites;
  std::atomic<uint32_t>& site = sites[static_cast<uint8_t>(dtype.toScalarType())];
  if (site.load(std::memory_order_acquire) == 0) {
    site = internName(dtype.name().data(), dtype.name().size());
  }
  return site.load(std::memory_order_relaxed);
}

uint64_t wordOf(double value) {
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

class InputPacker {
 public:
  InputPacker(uint64_t* begin, uint64_t* limit) : at_(begin), limit_(limit) {}

  /// Adds all of it or nothing, and returns which.
  bool add(const c10::IValue& value) {
    uint64_t* const before = at_;
    value.isList() ? addList(value) : addItem(value);
    if (isFull_) at_ = before;
    return !isFull_;
  }
  uint64_t* end() const { return at_; }

 private:
  void put(uint64_t word) {
    isFull_ |= at_ == limit_;
    if (!isFull_) *at_++ = word;
  }

  void putScalar(TorchInput kind, uint64_t word) {
    put(torchInputHead(kind, 1));
    put(word);
  }

  void addItem(const c10::IValue& value) {
    if (value.isTensor()) {
      addTensor(value.toTensor());
    } else if (value.isInt()) {
      putScalar(TorchInput::Integer, static_cast<uint64_t>(value.toInt()));
    } else if (value.isDouble()) {
      putScalar(TorchInput::Real, wordOf(value.toDouble()));
    } else if (value.isBool()) {
      putScalar(TorchInput::Boolean, value.toBool());
    } else if (value.isComplexDouble()) {
      put(torchInputHead(TorchInput::Complex, 2));
      put(wordOf(value.toComplexDouble().real()));
      put(wordOf(value.toComplexDouble().imag()));
    } else {
      put(torchInputHead(TorchInput::Other, 0));
    }
  }

  /// To ask a nested or symbolic tensor for its sizes throws, or adds a guard to compiled code.
  static bool hasSizes(const at::TensorBase& tensor) {
    return tensor.defined() && !tensor.is_nested() &&
           !tensor.unsafeGetTensorImpl()->has_symbolic_sizes_strides();
  }

  void addTensor(const at::TensorBase& tensor) {
    if (!hasSizes(tensor)) {
      put(torchInputHead(TorchInput::Other, 0));
      return;
    }
    // A subclass's `sizes` may run Python, and with it more operators.
    const c10::IntArrayRef sizes = tensor.unsafeGetTensorImpl()->sizes_default();
    put(torchInputHead(TorchInput::Tensor, sizes.size(), siteOfDtype(tensor.dtype())));
    for (const int64_t size : sizes) put(static_cast<uint64_t>(size));
  }

  static TorchInput kindOfList(const c10::IValue& list) {
    const c10::ArrayRef<c10::IValue> items = list.toListRef();
    if (!items.empty() && items[0].isScalar()) {
      return items.size() <= kLongestList ? TorchInput::ScalarList : TorchInput::Other;
    }
    if (!list.isTensorList()) return items.empty() ? TorchInput::ScalarList : TorchInput::Other;
    for (const c10::IValue& item : items) {
      if (!hasSizes(item.toTensor())) return TorchInput::Other;
    }
    return TorchInput::TensorList;
  }

  void addList(const c10::IValue& list) {
    const TorchInput kind = kindOfList(list);
    uint64_t* const head = at_;
    put(0);
    if (kind != TorchInput::Other && list.toListRef().size() <= kLongestList) {
      for (const c10::IValue& item : list.toListRef()) addItem(item);
    }
    if (!isFull_) *head = torchInputHead(kind, static_cast<uint64_t>(at_ - head - 1));
  }

  uint64_t* at_;
  uint64_t* limit_;
  bool isFull_ = false;
};

size_t describe(const void* recordFunction, bool wantsInputs, uint64_t* words, size_t capacity,
                bool& wasCut) noexcept {
  const auto& function = *static_cast<const at::RecordFunction*>(recordFunction);
  wantsInputs = wantsInputs && function.needsInputs() && !function.inputs().empty();
  if (function.seqNr() < 0 && !wantsInputs) return 0;
  const TorchCall call{.sequence = function.seqNr(),
                       .thread = static_cast<uint32_t>(function.threadId()),
                       .forwardThread = static_cast<uint32_t>(function.forwardThreadId())};
  std::memcpy(words, &call, sizeof call);
  InputPacker packer(words + sizeof call / sizeof *words, words + capacity);
  try {
    for (size_t index = 0; wantsInputs && !wasCut && index < function.inputs().size(); ++index) {
      wasCut = !packer.add(function.inputs()[index]);
    }
  } catch (...) {
    wasCut = true;
    return sizeof call / sizeof *words;
  }
  return static_cast<size_t>(packer.end() - words);
}

uint64_t addCallbackWithInputs(void (*start)(), void (*end)(), const bool* scopes,
                               size_t scopeCount) {
  using Callback = at::RecordFunctionCallback;
  std::unordered_set<at::RecordScope> chosen;
  for (size_t scope = 0; scope < scopeCount; ++scope) {
    if (scopes[scope]) chosen.insert(static_cast<at::RecordScope>(scope));
  }
  Callback callback(reinterpret_cast<Callback::StartCallback>(start),
                    reinterpret_cast<Callback::EndCallback>(end));
  return at::addGlobalCallback(callback.scopes(chosen).needsInputs(true));
}

/// The library fills in a RecordFunction that has no callbacks, and inline code reads it back.
bool headersMatchLibrary() {
  constexpr int64_t kSequence = 0x5EC0'0001;
  constexpr uint64_t kThread = 0x7EAD'0002;
  // The library's class may be larger than the headers say.
  alignas(64) std::array<char, sizeof(at::RecordFunction) + 4096> room{};
  auto* function =
      new (room.data()) at::RecordFunction(at::StepCallbacks(kThread, at::RecordScope::USER_SCOPE));
  function->before("autoprof", kSequence);
  const bool matches = function->seqNr() == kSequence && function->threadId() == kThread &&
                       function->forwardThreadId() == 0;
  function->~RecordFunction();
  return matches;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const BridgeOperators* autoprof_bridge_operators(
    InternName* intern) {
  static constexpr BridgeOperators kOperators{.describe = describe,
                                              .addCallbackWithInputs = addCallbackWithInputs};
  internName = intern;
  return headersMatchLibrary() ? &kOperators : nullptr;
}

}  // namespace autoprof::torch
