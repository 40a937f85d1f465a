// CPython's and NumPy's C APIs, with references that free themselves and failures that unwind.
#pragma once

// Python's header has to come first.
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL hlojit_numpy_api
#ifndef HLOJIT_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include <memory>
#include <tuple>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace hlojit::python {

// Thrown once Python's error indicator is set. module.cc catches it.
struct Raised {};

[[noreturn]] void Raise(PyObject* type, absl::string_view message);
// Raises MemoryError or hlojit.Error, unless `status` is OK.
void Check(const absl::Status& status);
template <typename T>
T Value(absl::StatusOr<T> result) {
  Check(result.status());
  return *std::move(result);
}

struct DropReference {
  void operator()(PyObject* object) const { Py_DECREF(object); }
};
using Ref = std::unique_ptr<PyObject, DropReference>;

// Takes what a function of the C API returns: a new reference, or null if it raised.
inline Ref Own(PyObject* object) {
  if (object == nullptr) throw Raised();
  return Ref(object);
}
inline Ref Share(PyObject* object) { return Ref(Py_NewRef(object)); }

// Clears the error indicator, which has to be set, and gives its exception.
Ref TakeException();

Ref Str(absl::string_view text);
Ref Bytes(absl::string_view bytes);
// The contents of a str, in UTF-8, or of a bytes. They last as long as `object`.
absl::string_view Contents(PyObject* object);

// [make(item) for item in items]
template <typename Items, typename Make>
Ref List(const Items& items, Make make) {
  Ref list = Own(PyList_New(std::ssize(items)));
  Py_ssize_t i = 0;
  for (const auto& item : items) PyList_SetItem(list.get(), i++, make(item).release());
  return list;
}

template <typename... Outputs>
void Unpack(PyObject* tuple, const char* format, Outputs*... outputs) {
  if (!PyArg_ParseTuple(tuple, format, outputs...)) throw Raised();
}

template <typename Work>
auto WithoutGil(Work work) {
  const std::unique_ptr<PyThreadState, void (*)(PyThreadState*)> saved(PyEval_SaveThread(),
                                                                       PyEval_RestoreThread);
  return work();
}

// Gives Python a C++ object to own, and finds it again.
template <typename T>
Ref Box(std::unique_ptr<T> value) {
  Ref box = Own(PyCapsule_New(value.get(), T::kName, [](PyObject* capsule) {
    delete static_cast<T*>(PyCapsule_GetPointer(capsule, T::kName));
  }));
  std::ignore = value.release();
  return box;
}
template <typename T>
T& Unbox(PyObject* box) {
  void* value = PyCapsule_GetPointer(box, T::kName);
  if (value == nullptr) throw Raised();
  return *static_cast<T*>(value);
}

}  // namespace hlojit::python
