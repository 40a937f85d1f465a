#include "hlojit/tools/python/native/python.h"

namespace hlojit::python {

void Raise(PyObject* type, absl::string_view message) {
  PyErr_SetObject(type, Str(message).get());
  throw Raised();
}

void Check(const absl::Status& status) {
  if (status.ok()) return;
  if (absl::IsResourceExhausted(status)) Raise(PyExc_MemoryError, status.message());
  const Ref package = Own(PyImport_ImportModule("hlojit"));
  Raise(Own(PyObject_GetAttrString(package.get(), "Error")).get(), status.message());
}

// A message may quote a file that is not UTF-8.
Ref TakeException() {
  PyObject *type = nullptr, *value = nullptr, *traceback = nullptr;
  PyErr_Fetch(&type, &value, &traceback);
  PyErr_NormalizeException(&type, &value, &traceback);
  const Ref owned[] = {Ref(type), Ref(traceback)};
  if (traceback != nullptr) PyException_SetTraceback(value, traceback);
  return Ref(value);
}

Ref Str(absl::string_view text) {
  return Own(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

Ref Bytes(absl::string_view bytes) {
  return Own(PyBytes_FromStringAndSize(bytes.data(), std::ssize(bytes)));
}

absl::string_view Contents(PyObject* object) {
  const char* data = nullptr;
  Py_ssize_t size = 0;
  if (!PyArg_Parse(object, "s#", &data, &size)) throw Raised();
  return {data, static_cast<size_t>(size)};
}

}  // namespace hlojit::python
