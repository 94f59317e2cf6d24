// From Python's values to the runtime's. What converts to false has set an exception.
#pragma once

#include <Python.h>

#include <memory>

#include "host/binding.h"

namespace autoprof::python {

struct DropReference {
  void operator()(PyObject* object) const { Py_DECREF(object); }
};
using Reference = std::unique_ptr<PyObject, DropReference>;

/// A str as UTF-8, for as long as that object lives. Lone surrogates are spelled out.
class Text {
 public:
  /// `role` completes "... must be a str".
  Text(PyObject* object, const char* role) : data_(PyUnicode_AsUTF8AndSize(object, &size_)) {
    if (!data_) recover(object, role);
  }

  explicit operator bool() const { return data_ != nullptr; }
  const char* data() const { return data_; }
  size_t size() const { return static_cast<size_t>(size_); }

 private:
  void recover(PyObject* object, const char* role);

  Py_ssize_t size_ = 0;
  const char* data_;
  Reference spelled_;
};

/// A tuple of pairs of bytes, for as long as that object lives.
class Pairs {
 public:
  explicit Pairs(PyObject* tuple);

  explicit operator bool() const { return items_ != nullptr; }
  binding::Pairs view() const { return {items_.get(), count_}; }

 private:
  std::unique_ptr<autoprof_option[]> items_;
  size_t count_ = 0;
};

/// Raises ValueError if there is an error, and returns whether there is.
bool raiseIfAny(const binding::Error& error);

/// For a METH_FASTCALL function in a table of methods.
template <class Function>
PyCFunction asMethod(Function* function) noexcept {
  return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function));
}

/// Lets other threads run during a call that may wait or load libraries. It is no guard object:
/// Python ends a daemon thread by unwinding it as it takes the GIL back, which no destructor may.
template <class Body>
void withoutGil(Body body) {
  PyThreadState* thread = PyEval_SaveThread();
  body();
  PyEval_RestoreThread(thread);
}

}  // namespace autoprof::python
