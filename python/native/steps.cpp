// Steps and their counters.

#include "native/arguments.h"
#include "native/calls.h"
#include "native/module.h"
#include "native/schedule.h"

namespace autoprof::python {
namespace {

constexpr const char* kKind = "a step's kind";

template <void (*Function)(const char*)>
PyObject* callWithKind(PyObject* /*module*/, PyObject* object) {
  const Text kind(object, kKind);
  if (!kind) return nullptr;
  const StepFromPython step;
  Function(kind.data());
  return followCallDemandAndReturn();
}

template <void (*Function)()>
PyObject* call(PyObject* /*module*/, PyObject* /*none*/) {
  const StepFromPython step;
  Function();
  return followCallDemandAndReturn();
}

PyObject* stepBegin(PyObject* /*module*/, PyObject* object) {
  const Text kind(object, kKind);
  if (!kind) return nullptr;
  const StepFromPython step;
  const autoprof_token token = autoprof_binding_step_begin(kind.data());
  followCallDemand();
  if (!PyErr_Occurred()) return PyLong_FromUnsignedLong(token);
  autoprof_step_end(token);
  return nullptr;
}

PyObject* stepEnd(PyObject* /*module*/, PyObject* object) {
  const auto token = static_cast<autoprof_token>(PyLong_AsUnsignedLong(object));
  if (PyErr_Occurred()) return nullptr;
  autoprof_step_end(token);
  return followCallDemandAndReturn();
}

PyObject* setStepCounter(PyObject* /*module*/, PyObject* arguments) {
  PyObject* object = nullptr;
  long long next = 0;
  if (!PyArg_ParseTuple(arguments, "OL", &object, &next)) return nullptr;
  const Text kind(object, kKind);
  if (!kind) return nullptr;
  autoprof_set_step_counter(kind.data(), next);
  Py_RETURN_NONE;
}

PyObject* getStepCounter(PyObject* /*module*/, PyObject* object) {
  const Text kind(object, kKind);
  return kind ? PyLong_FromLongLong(autoprof_get_step_counter(kind.data())) : nullptr;
}

PyObject* nextOptimizerStep(PyObject* /*module*/, PyObject* object) {
  const int64_t missed = PyLong_AsLongLong(object);
  if (PyErr_Occurred()) return nullptr;
  autoprof_binding_next_optimizer_step(missed);
  return followCallDemandAndReturn();
}

PyObject* finishScript(PyObject* /*module*/, PyObject* arguments) {
  int hasFailed = 0;
  int isHelper = 0;
  if (!PyArg_ParseTuple(arguments, "pp", &hasFailed, &isHelper)) return nullptr;
  autoprof_binding_finish_script(hasFailed != 0, isHelper != 0);
  Py_RETURN_NONE;
}

PyMethodDef functions[] = {
    {"step_begin", stepBegin, METH_O, nullptr},
    {"step_end", stepEnd, METH_O, nullptr},
    {"next_step", callWithKind<autoprof_next_step>, METH_O, nullptr},
    {"finish_step", callWithKind<autoprof_finish_step>, METH_O, nullptr},
    {"profile_step", call<autoprof_binding_profile_step>, METH_NOARGS, nullptr},
    {"set_step_counter", setStepCounter, METH_VARARGS, nullptr},
    {"get_step_counter", getStepCounter, METH_O, nullptr},
    {"pause_steps", call<autoprof_pause_steps>, METH_NOARGS, nullptr},
    {"resume_steps", call<autoprof_resume_steps>, METH_NOARGS, nullptr},
    {"allow_optimizer_steps", call<autoprof_binding_allow_optimizer_steps>, METH_NOARGS, nullptr},
    {"next_optimizer_step", nextOptimizerStep, METH_O, nullptr},
    {"finish_script", finishScript, METH_VARARGS, nullptr},
    {},
};

}  // namespace

bool addSteps(PyObject* module) {
  return PyModule_AddFunctions(module, functions) == 0;
}

}  // namespace autoprof::python
