#pragma once

#include "hlojit/tools/python/native/python.h"

namespace hlojit::python {

// A read-only NumPy view of an object that has __dlpack__. Unlike numpy.from_dlpack, it knows bf16
// and fp8.
Ref FromDlpack(PyObject* producer);

}  // namespace hlojit::python
