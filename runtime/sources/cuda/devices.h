// The devices' properties, and how well a launch fills one.
#pragma once

#include <cuda_occupancy.h>

#include <string>
#include <vector>

#include "format/gpu_records.h"
#include "sources/cuda/libraries.h"

namespace autoprof::cuda {

struct DeviceInfo {
  Device device;
  cudaOccDeviceProp limits;
};

/// Indexed by device id; empty if the driver has shut down. Makes no context.
std::vector<DeviceInfo> queryDevices(const Driver& driver);

/// Fills in the launch's three estimates, unless the device is newer than CUDA's calculator.
void estimateOccupancy(const cudaOccDeviceProp& limits, KernelLaunch& launch);

}  // namespace autoprof::cuda
