// Ranges, marks, counters, arguments, metrics and flows.

#include "native/arguments.h"
#include "native/module.h"

namespace autoprof::python {
namespace {

constexpr const char* kRangeName = "a range's name";

PyObject* rangePush(PyObject* /*module*/, PyObject* object) {
  const Text name(object, kRangeName);
  if (!name) return nullptr;
  autoprof_binding_range_push(name.data(), name.size());
  Py_RETURN_NONE;
}

PyObject* rangePopNamed(PyObject* /*module*/, PyObject* object) {
  const Text name(object, kRangeName);
  if (!name) return nullptr;
  autoprof_binding_range_pop(name.data(), name.size());
  Py_RETURN_NONE;
}

PyObject* rangePop(PyObject* /*module*/, PyObject* /*none*/) {
  autoprof_range_pop();
  Py_RETURN_NONE;
}

PyObject* rangeEnter(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count) {
  if (count != 2) return PyErr_Format(PyExc_TypeError, "range_enter takes an owner and a name");
  const Text name(arguments[1], kRangeName);
  if (!name) return nullptr;
  autoprof_binding_range_enter(arguments[0], name.data(), name.size());
  Py_RETURN_NONE;
}

PyObject* rangeExit(PyObject* /*module*/, PyObject* owner) {
  autoprof_binding_range_exit(owner);
  Py_RETURN_NONE;
}

PyObject* spanBegin(PyObject* /*module*/, PyObject* object) {
  const Text name(object, kRangeName);
  if (!name) return nullptr;
  return PyLong_FromUnsignedLongLong(autoprof_binding_span_begin(name.data(), name.size()));
}

PyObject* mark(PyObject* /*module*/, PyObject* object) {
  const Text name(object, "a mark's name");
  if (!name) return nullptr;
  autoprof_mark(name.data());
  Py_RETURN_NONE;
}

/// Any int will do, as a hash may be negative.
template <void (*Record)(uint64_t)>
PyObject* recordId(PyObject* /*module*/, PyObject* object) {
  const uint64_t id = PyLong_AsUnsignedLongLongMask(object);
  if (PyErr_Occurred()) return nullptr;
  Record(id);
  Py_RETURN_NONE;
}

template <void (*Record)(const char*, double)>
PyObject* recordNumber(PyObject* /*module*/, PyObject* arguments) {
  PyObject* object = nullptr;
  double number = 0;
  if (!PyArg_ParseTuple(arguments, "Od", &object, &number)) return nullptr;
  const Text name(object, "the name");
  if (!name) return nullptr;
  Record(name.data(), number);
  Py_RETURN_NONE;
}

/// Returns false if it needs more than 64 bits.
bool recordInteger(const char* name, PyObject* value) {
  int overflow = 0;
  const int64_t number = PyLong_AsLongLongAndOverflow(value, &overflow);
  if (overflow == 0) {
    autoprof_arg_int(name, number);
    return true;
  }
  const uint64_t large = PyLong_AsUnsignedLongLong(value);
  if (PyErr_Occurred()) {
    PyErr_Clear();
    return false;
  }
  autoprof_arg_uint(name, large);
  return true;
}

PyObject* argument(PyObject* /*module*/, PyObject* arguments) {
  PyObject* object = nullptr;
  PyObject* value = nullptr;
  if (!PyArg_ParseTuple(arguments, "OO", &object, &value)) return nullptr;
  const Text name(object, "an argument's name");
  if (!name) return nullptr;
  if (PyFloat_Check(value)) {
    autoprof_arg_double(name.data(), PyFloat_AsDouble(value));
  } else if (!PyLong_Check(value) || PyBool_Check(value) || !recordInteger(name.data(), value)) {
    const Reference described(PyObject_Str(value));
    if (!described) return nullptr;
    const Text text(described.get(), "the value");
    if (!text) return nullptr;
    autoprof_arg_text(name.data(), text.data());
  }
  Py_RETURN_NONE;
}

PyObject* isRecording(PyObject* /*module*/, PyObject* /*none*/) {
  return PyBool_FromLong(autoprof_is_recording());
}

PyMethodDef functions[] = {
    {"range_push", rangePush, METH_O, nullptr},
    {"range_pop", rangePop, METH_NOARGS, nullptr},
    {"range_pop_named", rangePopNamed, METH_O, nullptr},
    {"range_enter", asMethod(rangeEnter), METH_FASTCALL, nullptr},
    {"range_exit", rangeExit, METH_O, nullptr},
    {"span_begin", spanBegin, METH_O, nullptr},
    {"span_end", recordId<autoprof_binding_span_end>, METH_O, nullptr},
    {"mark", mark, METH_O, nullptr},
    {"counter", recordNumber<autoprof_counter>, METH_VARARGS, nullptr},
    {"metric", recordNumber<autoprof_metric>, METH_VARARGS, nullptr},
    {"arg", argument, METH_VARARGS, nullptr},
    {"flow_begin", recordId<autoprof_flow_begin>, METH_O, nullptr},
    {"flow_end", recordId<autoprof_flow_end>, METH_O, nullptr},
    {"is_recording", isRecording, METH_NOARGS, nullptr},
    {},
};

}  // namespace

bool addEvents(PyObject* module) {
  return PyModule_AddFunctions(module, functions) == 0;
}

}  // namespace autoprof::python
