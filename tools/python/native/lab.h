// The functions of _native.pyi for the precision lab. Each takes the tuple of its arguments.
#pragma once

#include "hlojit/tools/python/native/python.h"

namespace hlojit::python {

Ref SimulateModule(PyObject* arguments);
Ref DiagnoseModule(PyObject* arguments);
Ref SearchModule(PyObject* arguments);

}  // namespace hlojit::python
