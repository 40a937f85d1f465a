// The functions of _native.pyi that read modules. Each takes the tuple of its arguments.
#pragma once

#include "hlojit/hlo/module.h"
#include "hlojit/tools/python/native/python.h"

namespace hlojit::python {

// From a _native.Source.
Module TakeModule(PyObject* source);

Ref ReadStableHlo(PyObject* arguments);
Ref ReturnedParameters(PyObject* arguments);
Ref ToHlo(PyObject* arguments);

}  // namespace hlojit::python
