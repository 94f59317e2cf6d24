#include "native/module.h"

#include "host/binding.h"
#include "native/arguments.h"

namespace autoprof::python {
namespace {

constexpr bool (*kParts[])(PyObject*) = {
    addCalls,            //
    addEvents,           //
    addOptions,          //
    addProfileFunction,  //
    addSchedule,         //
    addSteps,            //
    addWindows,          //
};

int fill(PyObject* module) {
  for (const auto add : kParts) {
    if (!add(module)) return -1;
  }
  withoutGil(autoprof_binding_attach_earlier_modules);
  PyObject* path = PyUnicode_DecodeFSDefault(autoprof_binding_runtime_path());
  const int status = PyModule_AddObjectRef(module, "runtime_path", path);
  Py_XDECREF(path);
  return status != 0 ? status : PyModule_AddStringConstant(module, "version", AUTOPROF_VERSION);
}

PyModuleDef_Slot slots[] = {{Py_mod_exec, reinterpret_cast<void*>(fill)}, {}};

PyModuleDef definition = {PyModuleDef_HEAD_INIT,
                          "_native",
                          "autoprof's runtime. Use the package's own names instead.",
                          0,
                          nullptr,
                          slots,
                          nullptr,
                          nullptr,
                          nullptr};

}  // namespace
}  // namespace autoprof::python

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): Python's name for it.
PyMODINIT_FUNC PyInit__native() {
  return PyModuleDef_Init(&autoprof::python::definition);
}
