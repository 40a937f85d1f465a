#include "hlojit/tools/python/native/arrays.h"

#include <array>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "hlojit/tools/python/native/dlpack.h"

namespace hlojit::python {
namespace {

PyArrayObject* AsArray(PyObject* object) { return reinterpret_cast<PyArrayObject*>(object); }

std::string DtypeName(ElementType type) {
  if (type == ElementType::kPred) return "bool";
  if (type == ElementType::kBF16) return "bfloat16";
  const int bits = BitWidth(type);
  if (IsInteger(type)) return absl::StrCat(IsSigned(type) ? "int" : "uint", bits);
  if (IsComplex(type)) return absl::StrCat("complex", bits);
  return absl::StrCat("float", bits, bits <= 8 ? "_" : "", bits <= 8 ? Name(type).substr(2) : "");
}

// NumPy's constructors steal a reference to the type.
PyArray_Descr* OwnedDtype(ElementType type) {
  return reinterpret_cast<PyArray_Descr*>(Py_NewRef(Dtype(type)));
}

std::string Text(PyObject* object) {
  return std::string(Contents(Own(PyObject_Str(object)).get()));
}

// The kinds of number, each of which holds those before it.
enum class Number : char { kBool, kInt, kFloat, kComplex };

std::optional<Number> PythonNumber(PyObject* value) {
  if (PyFloat_CheckExact(value)) return Number::kFloat;
  if (PyLong_CheckExact(value)) return Number::kInt;
  if (PyBool_Check(value)) return Number::kBool;
  if (PyComplex_CheckExact(value)) return Number::kComplex;
  return std::nullopt;
}

Number NumberIn(ElementType type) {
  if (IsComplex(type)) return Number::kComplex;
  if (IsFloat(type)) return Number::kFloat;
  return IsInteger(type) ? Number::kInt : Number::kBool;
}

[[noreturn]] void RaiseMismatch(const Shape& expected, absl::string_view found) {
  Raise(PyExc_TypeError, absl::StrCat("expected ", expected.ToString(), ", found ", found));
}

// In HLO's notation, as far as it goes.
std::string ShapeText(PyArrayObject* array) {
  std::string type = Text(reinterpret_cast<PyObject*>(PyArray_DESCR(array)));
  for (ElementType candidate : kAllElementTypes) {
    if (KindOf(candidate) != TypeKind::kNoData && DtypeName(candidate) == type) {
      type = std::string(Name(candidate));
    }
  }
  return absl::StrCat(type, "[",
                      absl::StrJoin(DimSpan(PyArray_DIMS(array), PyArray_NDIM(array)), ","), "]");
}

Ref ToArray(PyObject* value, const Shape& shape) {
  if (PyArray_Check(value)) return Share(value);
  if (PyArray_IsScalar(value, Generic)) return Own(PyArray_FromScalar(value, nullptr));
  if (const std::optional<Number> number = PythonNumber(value)) {
    if (shape.is_scalar() && *number <= NumberIn(shape.type())) {
      return Own(PyArray_FromAny(value, OwnedDtype(shape.type()), 0, 0, 0, nullptr));
    }
  } else if (PyObject_HasAttrString(value, "__dlpack__") != 0) {
    return FromDlpack(value);
  } else if (PyObject_CheckBuffer(value) != 0 || PyObject_HasAttrString(value, "__array__") != 0) {
    return Own(PyArray_FROM_O(value));
  }
  RaiseMismatch(shape, absl::StrCat("a Python ", Text(Own(PyType_GetName(Py_TYPE(value))).get())));
}

Ref TakeArgument(PyObject* value, const Shape& shape) {
  if (shape.is_token()) {
    if (value != Py_None) Raise(PyExc_TypeError, "expected None, which stands for a token");
    return Share(value);
  }
  Ref taken = ToArray(value, shape);
  PyArrayObject* array = AsArray(taken.get());
  if (!PyArray_EquivTypes(PyArray_DESCR(array), Dtype(shape.type())) ||
      DimSpan(PyArray_DIMS(array), PyArray_NDIM(array)) != DimSpan(shape.dims())) {
    RaiseMismatch(shape, ShapeText(array));
  }
  return PyArray_ISCARRAY_RO(array) ? std::move(taken) : Own(PyArray_NewCopy(array, NPY_CORDER));
}

// Raises the pending exception again, with `place` before its message.
[[noreturn]] void RaiseAt(absl::string_view place) {
  for (PyObject* kind : {PyExc_TypeError, PyExc_ValueError, PyExc_OverflowError, PyExc_BufferError,
                         PyExc_RuntimeError}) {
    if (PyErr_ExceptionMatches(kind) == 0) continue;
    Raise(kind, absl::StrCat(place, ": ", Text(TakeException().get())));
  }
  throw Raised();
}

void Flatten(PyObject* sequence, int depth, std::vector<Ref>& leaves) {
  constexpr int kMaxDepth = 64;  // Of a module's tuples.
  const Py_ssize_t size = PySequence_Size(sequence);
  if (size < 0) throw Raised();
  for (Py_ssize_t i = 0; i < size; ++i) {
    Ref item = Own(PySequence_GetItem(sequence, i));
    if (PyTuple_Check(item.get()) && depth < kMaxDepth) {
      Flatten(item.get(), depth + 1, leaves);
    } else {
      leaves.push_back(std::move(item));
    }
  }
}

}  // namespace

PyArray_Descr* Dtype(ElementType type) {
  static std::array<PyArray_Descr*, 256> known = {};  // The GIL guards it.
  PyArray_Descr*& dtype = known[static_cast<uint8_t>(type)];
  if (dtype == nullptr) {
    Own(PyImport_ImportModule("ml_dtypes"));  // It teaches NumPy the names of the narrow types.
    if (!PyArray_DescrConverter(Str(DtypeName(type)).get(), &dtype)) throw Raised();
  }
  return dtype;
}

Ref Describe(const Shape& shape) {
  if (shape.is_token()) return Share(Py_None);
  const Ref dims = Own(PyArray_IntTupleFromIntp(shape.rank(), shape.dims().data()));
  return Own(Py_BuildValue("OO", dims.get(), Dtype(shape.type())));
}

Ref NewArray(const Shape& shape) {
  if (shape.is_token()) return Share(Py_None);
  return Own(PyArray_Empty(shape.rank(), shape.dims().data(), OwnedDtype(shape.type()), 0));
}

void* Data(const Ref& array) {
  return array.get() == Py_None ? nullptr : PyArray_DATA(AsArray(array.get()));
}

std::vector<Ref> TakeArguments(PyObject* values, absl::Span<const Shape> shapes,
                               absl::Span<const std::string> names) {
  std::vector<Ref> arrays;
  arrays.reserve(shapes.size());
  Flatten(values, 0, arrays);
  if (arrays.size() != shapes.size()) {
    Raise(PyExc_TypeError, absl::StrCat("wrong number of arguments: expected ", shapes.size(), " (",
                                        absl::StrJoin(names, ", "), "), found ", arrays.size()));
  }
  for (size_t i = 0; i < arrays.size(); ++i) {
    try {
      arrays[i] = TakeArgument(arrays[i].get(), shapes[i]);
    } catch (const Raised&) {
      RaiseAt(absl::StrCat("argument ", i, " (", names[i], ")"));
    }
  }
  return arrays;
}

Ref SignatureKey(PyObject* list) {
  const Py_ssize_t size = PyList_Size(list);
  if (size < 0) throw Raised();
  constexpr int64_t kNoRank = -1;
  absl::InlinedVector<int64_t, 32> key;
  for (Py_ssize_t i = 0; i < size; ++i) {
    PyObject* value = PyList_GetItem(list, i);
    if (PyArray_CheckExact(value)) {
      PyArrayObject* array = AsArray(value);
      key.insert(key.end(),
                 {PyArray_NDIM(array), PyArray_TYPE(array), PyArray_ISNOTSWAPPED(array)});
      key.insert(key.end(), PyArray_DIMS(array), PyArray_DIMS(array) + PyArray_NDIM(array));
    } else if (const std::optional<Number> number = PythonNumber(value)) {
      key.insert(key.end(), {kNoRank, static_cast<int64_t>(*number)});
    } else if (PyArray_IsScalar(value, Generic)) {
      const Ref dtype = Own(reinterpret_cast<PyObject*>(PyArray_DescrFromScalar(value)));
      key.insert(key.end(), {0, reinterpret_cast<PyArray_Descr*>(dtype.get())->type_num, true});
    } else {
      return Share(Py_None);
    }
  }
  return Bytes({reinterpret_cast<const char*>(key.data()), key.size() * sizeof key[0]});
}

}  // namespace hlojit::python
