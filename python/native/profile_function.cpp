// How Python 3.10 and 3.11 report calls. sys.setprofile would copy each frame's variables, and
// reach one thread only. What is needed instead lies outside the limited API, and is looked up.

#include <dlfcn.h>

#include <initializer_list>
#include <utility>

#include "native/arguments.h"
#include "native/calls.h"
#include "native/module.h"

namespace autoprof::python {
namespace {

using ProfileFunction = int(PyObject*, PyFrameObject*, int, PyObject*);
constexpr int kCall = 0;
constexpr int kReturn = 3;

template <class Function>
Function* lookUp(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

struct Interpreter {
  int (*setProfile)(PyThreadState*, ProfileFunction*, PyObject*) =
      lookUp<int(PyThreadState*, ProfileFunction*, PyObject*)>("_PyEval_SetProfile");
  PyThreadState* (*firstThread)(PyInterpreterState*) =
      lookUp<PyThreadState*(PyInterpreterState*)>("PyInterpreterState_ThreadHead");
  PyThreadState* (*nextThread)(PyThreadState*) =
      lookUp<PyThreadState*(PyThreadState*)>("PyThreadState_Next");
};

// Both are set as the module is loaded, since a step may not call the loader.
const Interpreter* interpreter = nullptr;
PyObject* marker = nullptr;  ///< what sys.getprofile gives

int onEvent(PyObject* /*marker*/, PyFrameObject* frame, int event, PyObject* /*argument*/) {
  if (!areCallsRecorded()) return interpreter->setProfile(PyThreadState_Get(), nullptr, nullptr);
  if (event != kCall && event != kReturn) return 0;
  const Reference code(reinterpret_cast<PyObject*>(PyFrame_GetCode(frame)));
  if (event == kCall) return onCallStarted(code.get()) ? 0 : -1;
  onCallEnded(code.get());
  return 0;
}

/// As a function for sys.setprofile, it puts the faster one in its own place.
PyObject* profileThread(PyObject* /*module*/, PyObject* arguments) {
  PyObject* frame = nullptr;
  PyObject* event = nullptr;
  PyObject* argument = nullptr;
  if (!PyArg_ParseTuple(arguments, "OUO", &frame, &event, &argument)) return nullptr;
  if (!marker) Py_RETURN_NONE;
  if (interpreter->setProfile(PyThreadState_Get(), onEvent, marker) != 0) return nullptr;
  for (const auto& [name, number] : {std::pair{"call", kCall}, std::pair{"return", kReturn}}) {
    if (PyUnicode_CompareWithASCIIString(event, name) != 0) continue;
    if (onEvent(marker, PyEval_GetFrame(), number, argument) != 0) return nullptr;
  }
  Py_RETURN_NONE;
}

PyObject* profileAllThreads(PyObject* /*module*/, PyObject* function) {
  if (!interpreter->setProfile || !interpreter->firstThread || !interpreter->nextThread) {
    PyErr_SetString(PyExc_RuntimeError, "this Python cannot report calls; use Python 3.12");
    return nullptr;
  }
  if (!marker) marker = Py_NewRef(function);
  for (PyThreadState* thread = interpreter->firstThread(PyInterpreterState_Get()); thread;
       thread = interpreter->nextThread(thread)) {
    if (interpreter->setProfile(thread, onEvent, marker) != 0) return nullptr;
  }
  Py_RETURN_NONE;
}

PyMethodDef functions[] = {
    {"profile_thread", profileThread, METH_VARARGS, nullptr},
    {"profile_all_threads", profileAllThreads, METH_O, nullptr},
    {},
};

}  // namespace

bool addProfileFunction(PyObject* module) {
  static const Interpreter found;
  interpreter = &found;
  return PyModule_AddFunctions(module, functions) == 0;
}

}  // namespace autoprof::python
