#include "native/arguments.h"

#include <cstring>
#include <new>

namespace autoprof::python {

void Text::recover(PyObject* object, const char* role) {
  PyErr_Clear();
  if (!PyUnicode_Check(object)) {
    PyErr_Format(PyExc_TypeError, "%s must be a str, not %R", role, object);
    return;
  }
  spelled_.reset(PyUnicode_AsEncodedString(object, "utf-8", "backslashreplace"));
  if (!spelled_) return;
  data_ = PyBytes_AsString(spelled_.get());
  size_ = PyBytes_Size(spelled_.get());
}

Pairs::Pairs(PyObject* tuple) {
  const Py_ssize_t count = PyTuple_Size(tuple);
  if (count < 0) return;
  std::unique_ptr<autoprof_option[]> items(new (std::nothrow) autoprof_option[count]);
  if (!items) {
    PyErr_NoMemory();
    return;
  }
  for (Py_ssize_t index = 0; index < count; ++index) {
    autoprof_option& item = items[index];
    if (!PyArg_ParseTuple(PyTuple_GetItem(tuple, index), "yy", &item.name, &item.value)) return;
  }
  items_ = std::move(items);
  count_ = static_cast<size_t>(count);
}

bool raiseIfAny(const binding::Error& error) {
  const auto size = static_cast<Py_ssize_t>(std::strlen(error.text));
  if (size == 0) return false;
  if (const Reference message{PyUnicode_DecodeUTF8(error.text, size, "backslashreplace")}) {
    PyErr_SetObject(PyExc_ValueError, message.get());
  }
  return true;
}

}  // namespace autoprof::python
