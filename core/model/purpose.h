// What the name of a range or a call says of its purpose.
#pragma once

#include <cstdint>
#include <string_view>

#include "model/events.h"

namespace autoprof {

enum class Purpose : uint8_t {
  Work,
  Input,       ///< gets the next batch
  Collective,  ///< exchanges data with other ranks, and so waits for them
  Wait,        ///< says that it waits, but not for what
  GpuSync,     ///< a call that waits for the GPU
  GpuQueue,    ///< a launch or an asynchronous copy, which may wait for the GPU
};

Purpose purposeOf(std::string_view name, Category category);

/// Of a collective: whether a library gave it its name, and whether it may as well be among
/// threads.
bool isOfCollectiveLibrary(std::string_view name);
bool isBarrier(std::string_view name);

/// Whether its time depends on other ranks or on the GPU, rather than on its own work.
constexpr bool waitsForOthers(Purpose purpose) {
  return purpose == Purpose::Collective || purpose == Purpose::GpuSync ||
         purpose == Purpose::GpuQueue;
}

}  // namespace autoprof
