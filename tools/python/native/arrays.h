// Python's values as a module's arguments and results. Each is held as a NumPy array.
#pragma once

#include <string>
#include <vector>

#include "absl/types/span.h"
#include "hlojit/hlo/shape.h"
#include "hlojit/tools/python/native/python.h"

namespace hlojit::python {

// NumPy's or ml_dtypes's type, as a borrowed reference.
PyArray_Descr* Dtype(ElementType type);

// (dimensions, dtype), or None for a token.
Ref Describe(const Shape& shape);

// An uninitialized array, or None for a token.
Ref NewArray(const Shape& shape);

// The elements of an array from NewArray or TakeArguments.
void* Data(const Ref& array);

// Makes dense arrays of the sequence `values`, in which tuples may nest. Only what is not dense,
// row-major and aligned already is copied. Raises TypeError, naming the argument, unless they have
// the `shapes`.
std::vector<Ref> TakeArguments(PyObject* values, absl::Span<const Shape> shapes,
                               absl::Span<const std::string> names);

// Bytes that tell lists apart by their members' types and dimensions. None, unless every member is
// a plain NumPy array, a NumPy scalar or a Python scalar.
Ref SignatureKey(PyObject* list);

}  // namespace hlojit::python
