#pragma once

#include <memory>

#include "autoprof/autoprof.h"
#include "support/no_cancel.h"
#include "windows/settings.h"

namespace autoprof {

inline StepAction toStepAction(autoprof_action action) {
  switch (action) {
    case AUTOPROF_ACTION_WARMUP:
      return StepAction::Warmup;
    case AUTOPROF_ACTION_RECORD:
      return StepAction::Record;
    case AUTOPROF_ACTION_RECORD_AND_SAVE:
      return StepAction::RecordAndSave;
    default:
      return StepAction::None;
  }
}

/// A program's schedule as the settings hold it; null for null.
inline std::shared_ptr<const ScheduleCallback> scheduleOf(autoprof_schedule_fn schedule,
                                                          void* context) {
  if (!schedule) return nullptr;
  return std::make_shared<const ScheduleCallback>([=](const char* kind, int64_t step) {
    const NoCancel noCancel;
    return toStepAction(schedule(kind, step, context));
  });
}

}  // namespace autoprof
