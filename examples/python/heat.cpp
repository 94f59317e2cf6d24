// A Python extension. It has ranges but no steps, since the loop is in its caller, simulate.py.
#include <Python.h>

#include <numeric>
#include <vector>

namespace heat {
namespace {

constexpr size_t kCells = 100'000;

std::vector<double>& rod() {
  static std::vector<double> cells(kCells, 1.0);
  return cells;
}

[[autoprof::range("diffuse")]] void diffuse(std::vector<double>& cells) {
  cells.front() = cells.back() = 0;
  for (size_t i = 1; i + 1 < cells.size(); ++i)
    cells[i] = (cells[i - 1] + cells[i] + cells[i + 1]) / 3;
}

[[autoprof::range("total heat")]] double total(const std::vector<double>& cells) {
  return std::accumulate(cells.begin(), cells.end(), 0.0);
}

PyObject* advance(PyObject* /*module*/, PyObject* /*noArguments*/) {
  diffuse(rod());
  return PyFloat_FromDouble(total(rod()));
}

}  // namespace
}  // namespace heat

// NOLINTNEXTLINE(readability-identifier-naming): Python looks for this name.
PyMODINIT_FUNC PyInit_heat() {
  static PyMethodDef methods[] = {
      {"advance", heat::advance, METH_NOARGS, "Lets the rod cool, and returns its heat."}, {}};
  static PyModuleDef definition = {
      PyModuleDef_HEAD_INIT, "heat", nullptr, -1, methods, nullptr, nullptr, nullptr, nullptr};
  return PyModule_Create(&definition);
}
