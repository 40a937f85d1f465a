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

// Gives those to the runs that this thread makes while it lives. `functions` is a tuple, or null.
class CallbackScope {
 public:
  explicit CallbackScope(PyObject* functions)
      : list_(functions != nullptr ? CallbackList{PySequence_Fast_ITEMS(functions),
                                                  static_cast<uint32_t>(PyTuple_Size(functions))}
                                   : CallbackList{}) {}

 private:
  CallbackList list_;
  const engine::Caller::UserData user_data_[1] = {{CallbackList::kTypeId, &list_}};
  const engine::CallerScope caller_{{.user_data = user_data_}};
};

// Prepares the module's calls of callbacks and of FFI handlers, and gives their functions.
inline CustomCalls BindForeignCalls(Module& module) {
  return Value(engine::BindForeignCalls(Value(engine::PrepareForeignCalls(module))));
}

// Tells the engine of callbacks and signals, for all runs in this process.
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
