// Turns the calls that the interpreter reports into ranges. autoprof/_calls.py has them reported.
#pragma once

#include <Python.h>

namespace autoprof::python {

/// Starts or stops the reports, if windows have opened or closed. The main thread does so by itself
/// as it runs, so this is for a call on any thread that may have changed them. It may leave an
/// exception set, and does nothing if one is.
void followCallDemand();
/// The same, to end a function that has no result: None, or null if an exception is set.
PyObject* followCallDemandAndReturn();

bool areCallsRecorded();
/// For the frame that is running. Returns false with an exception that the program must get.
bool onCallStarted(PyObject* code);
void onCallEnded(PyObject* code);

}  // namespace autoprof::python
