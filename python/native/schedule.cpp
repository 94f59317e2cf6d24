#include "native/schedule.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstring>
#include <utility>

#include "native/arguments.h"
#include "native/module.h"

namespace autoprof::python {
namespace {

thread_local bool isInStepFromPython = false;

// Python ends a daemon thread by unwinding it as it takes the GIL, and the runtime's frames cannot
// be unwound. So no thread may be inside a schedule once the interpreter has begun to finalise.
std::atomic<bool> isClosed{false};
std::atomic<int> callsUnderWay{0};

autoprof_action call(PyObject* schedule, const char* kind, int64_t step) {
  const auto size = static_cast<Py_ssize_t>(std::strlen(kind));
  const Reference answer(PyObject_CallFunction(
      schedule, "NL", PyUnicode_DecodeUTF8(kind, size, "replace"), static_cast<long long>(step)));
  const long action = answer ? PyLong_AsLong(answer.get()) : -1;
  if (action >= 0) return static_cast<autoprof_action>(action);
  if (!isInStepFromPython) PyErr_WriteUnraisable(schedule);
  return AUTOPROF_ACTION_NONE;
}

void warnOfForeignThread() {
  static std::atomic<bool> hasWarned{false};
  if (hasWarned.exchange(true)) return;
  std::fputs(
      "autoprof: a Python schedule is not asked about steps on threads that Python does not know, "
      "so those are not recorded; choose them with steps or a schedule in words\n",
      stderr);
}

PyObject* closeSchedules(PyObject* /*module*/, PyObject* /*none*/) {
  isClosed = true;
  withoutGil([] {
    constexpr int kPatienceMilliseconds = 5000;
    for (int waited = 0; callsUnderWay > 0 && waited < kPatienceMilliseconds; ++waited)
      usleep(1000);
  });
  Py_RETURN_NONE;
}

PyMethodDef functions[] = {
    {"close_schedules", closeSchedules, METH_NOARGS, nullptr},
    {},
};

}  // namespace

autoprof_action askSchedule(const char* kind, int64_t step, void* context) {
  autoprof_action action = AUTOPROF_ACTION_NONE;
  ++callsUnderWay;
  if (!isClosed && PyGILState_GetThisThreadState()) {
    const PyGILState_STATE state = PyGILState_Ensure();
    if (!PyErr_Occurred()) action = call(static_cast<PyObject*>(context), kind, step);
    PyGILState_Release(state);
  } else if (!isClosed) {
    // The thread that holds the GIL may be waiting for this one.
    warnOfForeignThread();
  }
  --callsUnderWay;
  return action;
}

StepFromPython::StepFromPython() : wasInside_(std::exchange(isInStepFromPython, true)) {}

StepFromPython::~StepFromPython() {
  isInStepFromPython = wasInside_;
}

bool addSchedule(PyObject* module) {
  pthread_atfork(nullptr, nullptr, [] { callsUnderWay = 0; });
  return PyModule_AddFunctions(module, functions) == 0;
}

}  // namespace autoprof::python
