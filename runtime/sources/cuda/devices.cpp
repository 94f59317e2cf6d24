#include "sources/cuda/devices.h"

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

}  // namespace

std::vector<DeviceInfo> queryDevices(const Driver& driver) {
  std::vector<DeviceInfo> devices(driver.deviceCount());
  for (size_t id = 0; id < devices.size(); ++id) {
    devices[id] = queryDevice(driver, static_cast<int>(id));
  }
  return devices;
}

std::optional<OccupancyRecord> calculateOccupancy(const cudaOccDeviceProp& limits,
                                                  const OccupancyRecord::Resources& resources) {
  const auto [device, threads, registers, sharedMemory] = resources;
  if (int64_t{threads} > limits.maxThreadsPerBlock) return std::nullopt;
  cudaOccFuncAttributes function;
  function.maxThreadsPerBlock = INT_MAX;
  function.numRegs = static_cast<int>(registers);
  // The kernel ran, so it had opted in to whatever shared memory it used.
  function.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  function.maxDynamicSharedSizeBytes = sharedMemory;
  const cudaOccDeviceState state;
  cudaOccResult fit{};
  if (cudaOccMaxActiveBlocksPerMultiprocessor(&fit, &limits, &function, &state,
                                              static_cast<int>(threads),
                                              sharedMemory) != CUDA_OCC_SUCCESS) {
    return std::nullopt;
  }
  return OccupancyRecord{resources, static_cast<uint32_t>(fit.activeBlocksPerMultiprocessor),
                         static_cast<uint32_t>(limits.numSms),
                         static_cast<uint32_t>(limits.warpSize),
                         static_cast<uint32_t>(limits.maxThreadsPerMultiprocessor)};
}

}  // namespace autoprof::cuda
