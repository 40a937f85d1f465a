// The functions of _native.pyi that make and run executables. Each takes the tuple of its
// arguments.
#pragma once

#include "hlojit/codegen/compile.h"
#include "hlojit/tools/python/native/python.h"

namespace hlojit::python {

// From a _native.Options.
CompileOptions TakeOptions(PyObject* options);
Ref NewHandle(absl::StatusOr<Executable> executable);

Ref CompileModule(PyObject* arguments);
Ref LoadSaved(PyObject* arguments);
Ref Save(PyObject* arguments);
Ref Signature(PyObject* arguments);
Ref Run(PyObject* arguments);

}  // namespace hlojit::python
