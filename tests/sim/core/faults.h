// The ways in which the simulator can misbehave, as real drivers and CUPTI releases do.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cudasim {

enum class Fault {
#define FAULT(id, name, initial) id,
#include "faults.inc"
};

// 0 if the fault is off.
int64_t fault(Fault which);

// Applies a list such as "shuffle,version=24,cuInit=34". CUDASIM_FAULTS gives the first one.
void setFaults(std::string_view list);

// The error that the list makes a driver or CUPTI function return, or 0.
int forcedResult(std::string_view function);
// Whether the list has "FUNCTION=missing".
bool isMissing(std::string_view function);

}  // namespace cudasim
