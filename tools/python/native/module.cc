// The extension module. hlojit/_native.pyi gives its functions' types.
#define HLOJIT_IMPORTS_NUMPY
#include "hlojit/tools/python/native/python.h"
// Python's header has to come first.
#include <exception>
#include <new>

#include "hlojit/tools/python/native/arrays.h"
#include "hlojit/tools/python/native/callbacks.h"
#include "hlojit/tools/python/native/executables.h"
#include "hlojit/tools/python/native/lab.h"
#include "hlojit/tools/python/native/sources.h"
#include "hlojit/version.h"

namespace hlojit::python {
namespace {

template <Ref (*function)(PyObject*)>
PyObject* Guarded(PyObject*, PyObject* arguments) {
  try {
    return function(arguments).release();
  } catch (const Raised&) {
    return nullptr;
  } catch (const std::bad_alloc&) {
    return PyErr_NoMemory();
  } catch (const std::exception& exception) {
    return PyErr_Format(PyExc_SystemError, "%s", exception.what());
  }
}

PyMethodDef functions[] = {{"read_stablehlo", Guarded<ReadStableHlo>, METH_VARARGS},
                           {"returned_parameters", Guarded<ReturnedParameters>, METH_VARARGS},
                           {"to_hlo", Guarded<ToHlo>, METH_VARARGS},
                           {"compile", Guarded<CompileModule>, METH_VARARGS},
                           {"load", Guarded<LoadSaved>, METH_VARARGS},
                           {"save", Guarded<Save>, METH_VARARGS},
                           {"signature", Guarded<Signature>, METH_VARARGS},
                           {"run", Guarded<Run>, METH_VARARGS},
                           {"signature_key", Guarded<SignatureKey>, METH_O},
                           {"register_function", Guarded<RegisterFunction>, METH_VARARGS},
                           {"register_type", Guarded<RegisterType>, METH_VARARGS},
                           {"simulate", Guarded<SimulateModule>, METH_VARARGS},
                           {"diagnose", Guarded<DiagnoseModule>, METH_VARARGS},
                           {"search", Guarded<SearchModule>, METH_VARARGS},
                           {}};

PyModuleDef definition = {PyModuleDef_HEAD_INIT, "hlojit._native", nullptr, -1, functions};

}  // namespace
}  // namespace hlojit::python

PyMODINIT_FUNC PyInit__native() {  // NOLINT(bugprone-reserved-identifier): Python's rule.
  if (PyArray_ImportNumPyAPI() < 0) return nullptr;
  hlojit::python::Ref module(PyModule_Create(&hlojit::python::definition));
  if (!module || PyModule_AddStringConstant(module.get(), "version", HLOJIT_VERSION) < 0) {
    return nullptr;
  }
  hlojit::python::ConnectEngine();
  return module.release();
}
