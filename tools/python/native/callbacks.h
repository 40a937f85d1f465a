// How compiled code reaches Python: JAX's callbacks, and the handlers of signals.
#pragma once

#include <cstdint>

#include "hlojit/tools/engine/foreign/calls.h"
#include "hlojit/tools/python/native/python.h"

namespace hlojit::python {

// The functions that a run's callbacks choose from by their `index`, as jaxlib attaches them to it.
struct CallbackList {
  static constexpr int64_t kTypeId = 7357244197867843242;
  PyObject* const* functions;
  uint32_t count;
};

// Tells the engine of both, for all runs in this process.
//
// If one raises an exception that is meant to end the program, such as KeyboardInterrupt, the run
// ends with Cancelled. Python then raises it anew as soon as the main thread is back in its hands,
// since jaxlib would otherwise put an error of its own in its place.
void ConnectEngine();

// Whether Python's error indicator is set, once such an exception has had its turn.
bool HasRaised();

// These take what JAX's FFI registers. _native.pyi gives their arguments.
Ref RegisterFunction(PyObject* arguments);
Ref RegisterType(PyObject* arguments);

}  // namespace hlojit::python
