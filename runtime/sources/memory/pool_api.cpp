// The functions of autoprof.h by which a pool reports itself.
#include "autoprof/autoprof.h"
#include "log/scope.h"
#include "sources/memory/memory.h"
#include "support/format.h"
#include "support/log.h"

using namespace autoprof;

namespace {

template <class Body>
void withSpace(int device, Body body) noexcept {
  if (!tracksDeviceMemory()) return;
  guarded([&] {
    if (device == AUTOPROF_DEVICE_HOST) {
      body(kHostSpace);
    } else if (device == AUTOPROF_DEVICE_PINNED) {
      body(kPinnedSpace);
    } else if (device >= 0 && device < kMostDevices) {
      body(deviceSpace(device));
    } else {
      sayOnce(
          format("a pool reported device {}, which is ignored; give a CUDA device from 0 to {}, "
                 "AUTOPROF_DEVICE_HOST or AUTOPROF_DEVICE_PINNED",
                 device, kMostDevices - 1));
    }
  });
}

void report(MemoryOp op, int device, const void* address, size_t size = 0,
            const void* stream = nullptr) noexcept {
  if (!address) return;
  withSpace(device, [&](Space space) {
    recordMemory(
        {op, space, reinterpret_cast<uint64_t>(address), size, reinterpret_cast<uint64_t>(stream)});
  });
}

}  // namespace

void autoprof_pool_add_segment(int device, const void* address, size_t size, const void* stream) {
  report(MemoryOp::AddSegment, device, address, size, stream);
}

void autoprof_pool_remove_segment(int device, const void* address) {
  report(MemoryOp::RemoveSegment, device, address);
}

void autoprof_pool_allocate(int device, const void* address, size_t size, const void* stream) {
  report(MemoryOp::AllocateInPool, device, address, size, stream);
}

void autoprof_pool_free(int device, const void* address) {
  report(MemoryOp::FreeInPool, device, address);
}

void autoprof_pool_out_of_memory(int device, size_t size) {
  withSpace(device, [&](Space space) { reportFailedAllocation(space, size); });
}
