// autoprof._native. Each file adds its own functions to the module, and returns false with an
// exception set if that fails. python/autoprof/_native.pyi has their types.
#pragma once

#include <Python.h>

namespace autoprof::python {

bool addCalls(PyObject* module);
bool addEvents(PyObject* module);
bool addOptions(PyObject* module);
bool addProfileFunction(PyObject* module);
bool addSchedule(PyObject* module);
bool addSteps(PyObject* module);
bool addWindows(PyObject* module);

}  // namespace autoprof::python
