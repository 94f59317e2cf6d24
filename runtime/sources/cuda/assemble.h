#pragma once

#include <vector>

#include "sources/cuda/devices.h"
#include "sources/cuda/harvest.h"
#include "sources/source.h"

namespace autoprof::cuda {

/// What is known of the devices when a window is collected.
struct Hardware {
  std::vector<DeviceInfo> devices;
  DevicesByContext devicesByContext;
};

/// Puts a window's records on the trace's clock, completes them, and counts every launch of the
/// window whose work is not among them.
void assemble(Harvest harvest, const Hardware& hardware, const TimeBase& window, Collected& out);

}  // namespace autoprof::cuda
