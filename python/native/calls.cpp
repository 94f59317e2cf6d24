#include "native/calls.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <new>
#include <string_view>
#include <utility>
#include <vector>

#include "native/arguments.h"
#include "native/module.h"

namespace autoprof::python {
namespace {

using binding::Calls;
/// Whether modules are wanted, and functions.
using Demand = std::array<bool, 2>;

/// core/model/pytorch.h knows the range by this name.
constexpr std::string_view kBackwardPass = "Backward pass";

// What `watch_calls` and `set_compiler_switch` were given. None is ever freed.
PyObject* follow = nullptr;
PyObject* addName = nullptr;
PyObject* names = nullptr;
PyObject* compilerSwitch = nullptr;

std::atomic<pid_t> watchingProcess{0};
std::atomic<bool> isFollowPending{false};
Demand followed{};
bool isFollowing = false;

PyObject* moduleCall = nullptr;  ///< the code of `Module.__call__`, while modules are recorded
/// The code that runs the autograd engine. It is recorded with the modules, and nests like one.
PyObject* backwardCall = nullptr;
bool recordsFunctions = false;
/// Counts the changes of those. The ends of calls from before one may have gone unreported.
uint64_t era = 0;

struct OpenCall {
  const PyObject* code;
  bool hasFunctionRange;
  bool hasModuleRange;
};

struct ThreadCalls {
  std::vector<OpenCall> open;
  uint64_t era = 0;
  bool isUnseen = false;

  void endInnermost() {
    if (open.back().hasModuleRange) autoprof_binding_call_pop(Calls::Modules);
    if (open.back().hasFunctionRange) autoprof_binding_call_pop(Calls::Functions);
    open.pop_back();
  }
};

ThreadCalls& threadCalls() {
  thread_local ThreadCalls calls;
  if (std::exchange(calls.era, era) != era) {
    while (!calls.open.empty()) calls.endInnermost();
  }
  return calls;
}

/// Runs our own Python code, which neither torch.compile nor the trace should get.
PyObject* callUnseen(PyObject* function, const Reference& arguments) {
  if (!arguments) return nullptr;
  PyObject* toggle = compilerSwitch;
  const Reference compiler(toggle ? PyObject_CallFunctionObjArgs(toggle, Py_None, nullptr)
                                  : Py_NewRef(Py_None));
  if (!compiler) return nullptr;
  const bool wasUnseen = std::exchange(threadCalls().isUnseen, true);
  PyObject* result = PyObject_CallObject(function, arguments.get());
  threadCalls().isUnseen = wasUnseen;
  if (compiler.get() == Py_None) return result;

  PyObject* type = nullptr;
  PyObject* value = nullptr;
  PyObject* traceback = nullptr;
  PyErr_Fetch(&type, &value, &traceback);
  Py_XDECREF(PyObject_CallFunctionObjArgs(toggle, compiler.get(), nullptr));
  PyErr_Restore(type, value, traceback);
  return result;
}

/// The program did not ask for the call, so it gets only such as KeyboardInterrupt.
bool callUnasked(PyObject* function, const Reference& arguments) {
  if (const Reference result{callUnseen(function, arguments)}) return true;
  if (!PyErr_ExceptionMatches(PyExc_Exception)) return false;
  PyErr_WriteUnraisable(function);
  return true;
}

Demand demand() {
  if (watchingProcess == 0) return {};
  return {autoprof_binding_wants_calls(Calls::Modules),
          autoprof_binding_wants_calls(Calls::Functions)};
}

bool followDemand(bool evenIfSame) {
  // The thread that is at it looks again when it is done.
  if (!follow || std::exchange(isFollowing, true)) return true;
  bool isFine = true;
  while (isFine && (std::exchange(evenIfSame, false) || demand() != followed)) {
    followed = demand();
    isFine = callUnasked(follow, Reference(Py_BuildValue("NN", PyBool_FromLong(followed[0]),
                                                         PyBool_FromLong(followed[1]))));
  }
  isFollowing = false;
  return isFine;
}

void onDemandChanged() {
  // A forked child's interpreter is not yet in order when the runtime starts again. And it may be
  // gone without a word, as an exit handler that another has registered is never run.
  if (watchingProcess != getpid() || !Py_IsInitialized() || isFollowPending.exchange(true)) return;
  const auto onMainThread = [](void* /*context*/) {
    isFollowPending = false;
    return followDemand(false) ? 0 : -1;
  };
  if (Py_AddPendingCall(onMainThread, nullptr) != 0) isFollowPending = false;
}

/// Returns false with an exception that the program must get.
bool pushRangeOf(PyObject* owner, Calls sort, bool& hasRange) {
  const Reference key(PyLong_FromVoidPtr(owner));
  if (!key) return false;
  PyObject* name = PyDict_GetItem(names, key.get());
  if (!name) {
    if (!callUnasked(addName, Reference(PyTuple_Pack(1, owner)))) return false;
    name = PyDict_GetItem(names, key.get());
  }
  if (!name || name == Py_None) return true;
  const Text text(name, "a name");
  if (!text) return false;
  autoprof_binding_call_push(sort, text.data(), text.size());
  hasRange = true;
  return true;
}

/// Borrowed, or null.
PyObject* runningModule() {
  static PyObject* const self = PyUnicode_InternFromString("self");
  PyObject* variables = self ? PyEval_GetLocals() : nullptr;
  if (!variables) PyErr_Clear();
  return variables ? PyDict_GetItem(variables, self) : nullptr;
}

PyObject* watchCalls(PyObject* /*module*/, PyObject* arguments) {
  if (!PyArg_ParseTuple(arguments, "OOO!", &follow, &addName, &PyDict_Type, &names)) return nullptr;
  Py_INCREF(arguments);
  watchingProcess = getpid();
  autoprof_binding_watch_calls(onDemandChanged);
  return followDemand(false) ? Py_NewRef(Py_None) : nullptr;
}

PyObject* stopWatchingCalls(PyObject* /*module*/, PyObject* /*none*/) {
  watchingProcess = 0;
  autoprof_binding_watch_calls(nullptr);
  return followDemand(false) ? Py_NewRef(Py_None) : nullptr;
}

PyObject* followCalls(PyObject* /*module*/, PyObject* /*none*/) {
  if (watchingProcess != 0 && watchingProcess.exchange(getpid()) != getpid()) {
    isFollowPending = isFollowing = false;
  }
  return followDemand(true) ? Py_NewRef(Py_None) : nullptr;
}

PyObject* recordCalls(PyObject* /*module*/, PyObject* arguments) {
  PyObject* code = nullptr;
  PyObject* backward = nullptr;
  int functions = 0;
  if (!PyArg_ParseTuple(arguments, "OOp", &code, &backward, &functions)) return nullptr;
  if (code == Py_None) code = nullptr;
  if (backward == Py_None) backward = nullptr;
  if (code != moduleCall || (functions != 0) != recordsFunctions) ++era;
  Py_XDECREF(std::exchange(moduleCall, Py_XNewRef(code)));
  Py_XDECREF(std::exchange(backwardCall, Py_XNewRef(backward)));
  recordsFunctions = functions != 0;
  Py_RETURN_NONE;
}

PyObject* setCompilerSwitch(PyObject* /*module*/, PyObject* function) {
  compilerSwitch = Py_NewRef(function);
  Py_RETURN_NONE;
}

PyObject* callUnaskedFromPython(PyObject* /*module*/, PyObject* arguments) {
  PyObject* function = PyTuple_GetItem(arguments, 0);
  if (!function) return nullptr;
  const Reference rest(PyTuple_GetSlice(arguments, 1, PY_SSIZE_T_MAX));
  return callUnasked(function, rest) ? Py_NewRef(Py_None) : nullptr;
}

PyObject* callStarted(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count) {
  return count == 0 || onCallStarted(arguments[0]) ? Py_NewRef(Py_None) : nullptr;
}

PyObject* callEnded(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count) {
  if (count > 0) onCallEnded(arguments[0]);
  Py_RETURN_NONE;
}

PyMethodDef functions[] = {
    {"watch_calls", watchCalls, METH_VARARGS, nullptr},
    {"stop_watching_calls", stopWatchingCalls, METH_NOARGS, nullptr},
    {"follow_calls", followCalls, METH_NOARGS, nullptr},
    {"record_calls", recordCalls, METH_VARARGS, nullptr},
    {"set_compiler_switch", setCompilerSwitch, METH_O, nullptr},
    {"call_unasked", callUnaskedFromPython, METH_VARARGS, nullptr},
    {"call_started", asMethod(callStarted), METH_FASTCALL, nullptr},
    {"call_ended", asMethod(callEnded), METH_FASTCALL, nullptr},
    {},
};

}  // namespace

void followCallDemand() {
  if (!PyErr_Occurred()) followDemand(false);
}

PyObject* followCallDemandAndReturn() {
  followCallDemand();
  if (PyErr_Occurred()) return nullptr;
  Py_RETURN_NONE;
}

bool areCallsRecorded() {
  return moduleCall || recordsFunctions;
}

bool onCallStarted(PyObject* code) {
  const bool isModule = code == moduleCall;
  if (!isModule && code != backwardCall && !recordsFunctions) return true;
  ThreadCalls& calls = threadCalls();
  if (calls.isUnseen) return true;
  OpenCall call{code, false, false};
  bool isFine = !recordsFunctions || pushRangeOf(code, Calls::Functions, call.hasFunctionRange);
  if (PyObject* module = isFine && isModule ? runningModule() : nullptr) {
    isFine = pushRangeOf(module, Calls::Modules, call.hasModuleRange);
  } else if (isFine && code == backwardCall) {
    autoprof_binding_call_push(Calls::Modules, kBackwardPass.data(), kBackwardPass.size());
    call.hasModuleRange = true;
  }
  try {
    calls.open.push_back(call);
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
    return false;
  }
  if (!isFine) calls.endInnermost();
  return isFine;
}

void onCallEnded(PyObject* code) {
  if (code != moduleCall && code != backwardCall && !recordsFunctions) return;
  ThreadCalls& calls = threadCalls();
  if (calls.isUnseen) return;
  // It is not the innermost only if a greenlet has switched stacks, and absent if it is older.
  size_t depth = calls.open.size();
  while (depth > 0 && calls.open[depth - 1].code != code) --depth;
  while (depth > 0 && calls.open.size() >= depth) calls.endInnermost();
}

bool addCalls(PyObject* module) {
  return PyModule_AddFunctions(module, functions) == 0;
}

}  // namespace autoprof::python
