// Options, metadata and the rank. A change of any may load libraries, so none holds the GIL.

#include "native/arguments.h"
#include "native/module.h"

namespace autoprof::python {
namespace {

PyObject* setOptions(PyObject* /*module*/, PyObject* tuple) {
  const Pairs options(tuple);
  if (!options) return nullptr;
  binding::Error error;
  withoutGil([&] { autoprof_binding_set_options(options.view(), &error); });
  if (raiseIfAny(error)) return nullptr;
  Py_RETURN_NONE;
}

PyObject* checkOptions(PyObject* /*module*/, PyObject* tuple) {
  const Pairs options(tuple);
  if (!options) return nullptr;
  binding::Error error;
  bool wouldRecord = false;
  withoutGil([&] { wouldRecord = autoprof_binding_check_options(options.view(), &error); });
  return raiseIfAny(error) ? nullptr : PyBool_FromLong(wouldRecord);
}

PyObject* getOption(PyObject* /*module*/, PyObject* object) {
  const Text name(object, "an option's name");
  if (!name) return nullptr;
  binding::Error error;
  const char* value = autoprof_binding_get_option(name.data(), &error);
  return raiseIfAny(error) ? nullptr : PyUnicode_DecodeFSDefault(value);
}

PyObject* setMetadata(PyObject* /*module*/, PyObject* arguments) {
  const char* key = nullptr;
  const char* value = nullptr;
  if (!PyArg_ParseTuple(arguments, "yy", &key, &value)) return nullptr;
  withoutGil([&] { autoprof_set_metadata(key, value); });
  Py_RETURN_NONE;
}

PyObject* setRank(PyObject* /*module*/, PyObject* arguments) {
  int rank = 0;
  int worldSize = 0;
  if (!PyArg_ParseTuple(arguments, "ii", &rank, &worldSize)) return nullptr;
  if (rank < 0 || rank >= worldSize) {
    return PyErr_Format(PyExc_ValueError,
                        "rank %d is not in a world of size %d; ranks count from 0, as in "
                        "autoprof.set_rank(3, 4)",
                        rank, worldSize);
  }
  withoutGil([&] { autoprof_set_rank(rank, worldSize); });
  Py_RETURN_NONE;
}

PyMethodDef functions[] = {
    {"set_options", setOptions, METH_O, nullptr},
    {"check_options", checkOptions, METH_O, nullptr},
    {"get_option", getOption, METH_O, nullptr},
    {"set_metadata", setMetadata, METH_VARARGS, nullptr},
    {"set_rank", setRank, METH_VARARGS, nullptr},
    {},
};

}  // namespace

bool addOptions(PyObject* module) {
  return PyModule_AddFunctions(module, functions) == 0;
}

}  // namespace autoprof::python
