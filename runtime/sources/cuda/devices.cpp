#include "sources/cuda/devices.h"

#include <algorithm>
#include <array>
#include <climits>

namespace autoprof::cuda {
namespace {

DeviceInfo queryDevice(const Driver& driver, int ordinal) {
  DeviceInfo info;
  info.device.id = ordinal;
  CUdevice handle = 0;
  if (driver.deviceGet(&handle, ordinal) != CUDA_SUCCESS) return info;

  std::array<char, 256> name{};
  driver.deviceGetName(name.data(), name.size() - 1, handle);
  info.device.name = name.data();
  size_t memory = 0;
  driver.deviceTotalMem(&memory, handle);
  info.device.properties.emplace_back("totalGlobalMem", memory);

  const auto read = [&](const char* key, CUdevice_attribute attribute) {
    int value = 0;
    driver.deviceGetAttribute(&value, attribute, handle);
    if (key) info.device.properties.emplace_back(key, value);
    return value;
  };
  cudaOccDeviceProp& limits = info.limits;
  limits.computeMajor = read("computeMajor", CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  limits.computeMinor = read("computeMinor", CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  limits.maxThreadsPerBlock = read("maxThreadsPerBlock", CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  limits.maxThreadsPerMultiprocessor =
      read("maxThreadsPerMultiprocessor", CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
  limits.regsPerBlock = read("regsPerBlock", CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK);
  limits.regsPerMultiprocessor =
      read("regsPerMultiprocessor", CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR);
  limits.warpSize = read("warpSize", CU_DEVICE_ATTRIBUTE_WARP_SIZE);
  limits.sharedMemPerBlock =
      read("sharedMemPerBlock", CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
  limits.sharedMemPerMultiprocessor =
      read("sharedMemPerMultiprocessor", CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
  limits.numSms = read("numSms", CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  limits.sharedMemPerBlockOptin =
      read("sharedMemPerBlockOptin", CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  limits.reservedSharedMemPerBlock =
      read(nullptr, CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK);
  return info;
}

double volume(const std::array<uint32_t, 3>& extent) {
  return static_cast<double>(extent[0]) * extent[1] * extent[2];
}

}  // namespace

std::vector<DeviceInfo> queryDevices(const Driver& driver) {
  std::vector<DeviceInfo> devices(driver.deviceCount());
  for (size_t id = 0; id < devices.size(); ++id) {
    devices[id] = queryDevice(driver, static_cast<int>(id));
  }
  return devices;
}

void estimateOccupancy(const cudaOccDeviceProp& limits, KernelLaunch& launch) {
  const double threads = volume(launch.block);
  if (threads > limits.maxThreadsPerBlock) return;
  cudaOccFuncAttributes function;
  function.maxThreadsPerBlock = INT_MAX;
  function.numRegs = static_cast<int>(launch.registersPerThread);
  // The kernel ran, so it had opted in to whatever shared memory it used.
  function.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  function.maxDynamicSharedSizeBytes = launch.sharedMemory;
  const cudaOccDeviceState state;
  cudaOccResult fit{};
  if (cudaOccMaxActiveBlocksPerMultiprocessor(&fit, &limits, &function, &state,
                                              static_cast<int>(threads),
                                              launch.sharedMemory) != CUDA_OCC_SUCCESS) {
    return;
  }
  const double blocksPerSm = volume(launch.grid) / limits.numSms;
  const double resident = std::min<double>(blocksPerSm, fit.activeBlocksPerMultiprocessor);
  launch.blocksPerSm = static_cast<float>(blocksPerSm);
  launch.warpsPerSm = static_cast<float>(blocksPerSm * threads / limits.warpSize);
  launch.occupancyPercent =
      static_cast<float>(100 * resident * threads / limits.maxThreadsPerMultiprocessor);
}

}  // namespace autoprof::cuda
