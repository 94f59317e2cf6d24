// A schedule that is written in Python.
#pragma once

#include <Python.h>

#include "autoprof/autoprof.h"

namespace autoprof::python {

/// The context is a function of the kind and the step, which returns an int and is never freed.
autoprof_action askSchedule(const char* kind, int64_t step, void* context);

/// Surrounds a call that may begin a step. What the schedule raises in it, KeyboardInterrupt too,
/// is then left set for the caller. Other steps have no caller in Python, so theirs is printed.
class StepFromPython {
 public:
  StepFromPython();
  StepFromPython(const StepFromPython&) = delete;
  StepFromPython& operator=(const StepFromPython&) = delete;
  ~StepFromPython();

 private:
  bool wasInside_;
};

}  // namespace autoprof::python
