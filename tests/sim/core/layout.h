// How each CUPTI release lays its records out in a buffer.
#pragma once

#include <cupti.h>

#include <cstddef>
#include <cstdint>

namespace cudasim {

constexpr uint8_t kPoison = 0xA5;
constexpr uint32_t kFutureVersion = 140000;
constexpr auto kFutureKind = static_cast<CUpti_ActivityKind>(200);

// The version that the simulator plays: the fault's, else the default of the library in use.
uint32_t cuptiVersion();
void setDefaultCuptiVersion(uint32_t version);

// The bytes of a record that this version defines; 0 for a kind that is not simulated.
size_t definedSize(CUpti_ActivityKind kind);
// From one record to the next.
size_t stride(CUpti_ActivityKind kind);

// cuptiActivityGetNextRecord. The real one, where it has this layout, must agree at every step.
CUptiResult nextRecord(uint8_t* buffer, size_t validSize, CUpti_Activity** record);

}  // namespace cudasim
