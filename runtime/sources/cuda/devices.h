// The devices' properties, and how well a launch fills one.
#pragma once

#include <cuda_occupancy.h>

#include <optional>
#include <string>
#include <vector>

#include "model/gpu.h"
#include "sources/cuda/libraries.h"

namespace autoprof::cuda {

struct DeviceInfo {
  Device device;
  cudaOccDeviceProp limits;
};

/// Indexed by device id; empty if the driver has shut down. Makes no context.
std::vector<DeviceInfo> queryDevices(const Driver& driver);

/// Empty if the device is newer than CUDA's calculator.
std::optional<OccupancyRecord> calculateOccupancy(const cudaOccDeviceProp& limits,
                                                  const OccupancyRecord::Resources& resources);

}  // namespace autoprof::cuda
