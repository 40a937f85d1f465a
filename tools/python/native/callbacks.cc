#include "hlojit/tools/python/native/python.h"
// Python's header has to come first.
#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "hlojit/hlo/status.h"
#include "hlojit/runtime/routines/float_mode.h"
#include "hlojit/tools/engine/foreign/ffi_attributes.h"
#include "hlojit/tools/engine/foreign/ffi_handler.h"
#include "hlojit/tools/engine/foreign/ffi_services.h"
#include "hlojit/tools/engine/interrupts.h"
#include "hlojit/tools/python/native/arrays.h"
#include "hlojit/tools/python/native/callbacks.h"

namespace hlojit::python {
namespace {

using engine::ForeignCall;
using engine::ffi::Attributes;

class WithGil {
 public:
  WithGil() = default;
  ~WithGil() { PyGILState_Release(state_); }
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;

 private:
  const PyGILState_STATE state_ = PyGILState_Ensure();
};

void RaiseLater(Ref exception) {
  const auto raise = [](void* pending) {
    const Ref owned(static_cast<PyObject*>(pending));
    PyErr_SetObject(PyExceptionInstance_Class(owned.get()), owned.get());
    return -1;
  };
  if (Py_AddPendingCall(raise, exception.get()) == 0) std::ignore = exception.release();
}

bool SignalHandlerRaises() {
  const WithGil gil;
  if (PyErr_CheckSignals() == 0) return false;
  RaiseLater(TakeException());
  return true;
}

absl::Status PendingExceptionAsStatus() {
  Ref exception = TakeException();
  if (PyErr_GivenExceptionMatches(exception.get(), PyExc_Exception) == 0 &&
      engine::CanBeInterrupted()) {
    RaiseLater(std::move(exception));
    return absl::CancelledError("the run was cancelled");
  }
  try {
    const Ref traceback = Own(PyImport_ImportModule("traceback"));
    const Ref lines =
        Own(PyObject_CallMethod(traceback.get(), "format_exception", "O", exception.get()));
    const Ref text = Own(PyUnicode_Join(Str("").get(), lines.get()));
    const Ref bytes = Own(PyUnicode_AsEncodedString(text.get(), "utf-8", "backslashreplace"));
    return absl::InternalError(absl::StrCat("the callback failed: ", Contents(bytes.get())));
  } catch (const Raised&) {
    PyErr_Clear();
    return absl::InternalError("the callback failed, with an exception that cannot be shown");
  }
}

// The function gets copies, since it may keep them.
void CallPython(PyObject* function, const ForeignCall& call, const CustomCall& run) {
  const ArrayView* operand = run.operands.data();
  const Ref arguments = List(call.operands, [&](const Shape& shape) {
    Ref array = NewArray(shape);
    if (shape.is_token()) return array;
    std::copy_n(static_cast<const std::byte*>((operand++)->data), shape.byte_size(),
                static_cast<std::byte*>(Data(array)));
    return array;
  });
  const Ref returned =
      Own(PyObject_CallObject(function, Own(PyList_AsTuple(arguments.get())).get()));
  const std::vector<Ref> arrays = TakeArguments(
      returned.get(), call.results, std::vector<std::string>(call.results.size(), "a result"));
  const MutableArrayView* result = run.results.data();
  for (size_t i = 0; i < arrays.size(); ++i) {
    if (call.results[i].is_token()) continue;
    std::copy_n(static_cast<const std::byte*>(Data(arrays[i])), call.results[i].byte_size(),
                static_cast<std::byte*>((result++)->data));
  }
}

absl::StatusOr<uint64_t> IndexOf(const ForeignCall& call) {
  HLOJIT_ASSIGN_OR_RETURN(const auto options, engine::ffi::ReadAttributes(call.config));
  if (options->count == 1 && options->kinds[0] == Attributes::kScalar) {
    const auto& [type, value] = *static_cast<const Attributes::Scalar*>(options->items[0]);
    if (type == static_cast<int32_t>(ElementType::kU64))
      return *static_cast<const uint64_t*>(value);
  }
  return Unimplemented("this version of JAX gives a callback other options than its index");
}

absl::StatusOr<CustomCallFunction> BindCallback(const ForeignCall& call) {
  HLOJIT_ASSIGN_OR_RETURN(const uint64_t index, IndexOf(call));
  return CustomCallFunction([call, index](const CustomCall& run) {
    const auto* list = static_cast<const CallbackList*>(
        engine::CallerScope::Current().Find(CallbackList::kTypeId));
    if (list == nullptr || index >= list->count) {
      return absl::FailedPreconditionError("JAX has not attached this callback to the run");
    }
    const ScopedFloatMode mode(kExactFloatMode);
    const WithGil gil;
    try {
      CallPython(list->functions[index], call, run);
      return absl::OkStatus();
    } catch (const Raised&) {
      return PendingExceptionAsStatus();
    }
  });
}

// Null for None.
void* PointerIn(PyObject* capsule) {
  if (capsule == Py_None) return nullptr;
  void* pointer = PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule));
  if (pointer == nullptr) throw Raised();
  return pointer;
}

}  // namespace

void ConnectEngine() {
  engine::SetInterruptCheck(SignalHandlerRaises);
  engine::RegisterTarget("xla_ffi_python_cpu_callback", BindCallback);
  engine::RegisterTarget("xla_ffi_partitioned_python_cpu_callback", BindCallback);
}

bool HasRaised() { return PyErr_Occurred() != nullptr || Py_MakePendingCalls() != 0; }

Ref RegisterFunction(PyObject* arguments) {
  const char* name = nullptr;
  PyObject* function = nullptr;
  int replaces = 0;
  Unpack(arguments, "sOp", &name, &function, &replaces);
  if (!PyTuple_Check(function)) {
    engine::RegisterTarget(name, engine::UntypedTarget(PointerIn(function)), replaces != 0);
    return Share(Py_None);
  }
  std::array<engine::ffi::Handler, engine::ffi::kStageCount> stages = {};
  for (size_t i = 0; i < stages.size(); ++i) {
    stages[i] = reinterpret_cast<engine::ffi::Handler>(
        PointerIn(Own(PySequence_GetItem(function, i)).get()));
  }
  engine::RegisterTarget(name, engine::TypedTarget(stages), replaces != 0);
  return Share(Py_None);
}

Ref RegisterType(PyObject* arguments) {
  struct TypeInfo : engine::ffi::Sized<TypeInfo> {
    void (*deleter)(void*);
  };
  PyObject *id = nullptr, *info = nullptr;
  Unpack(arguments, "O!O!", &PyCapsule_Type, &id, &PyCapsule_Type, &info);
  engine::ffi::RegisterType(*static_cast<const int64_t*>(PointerIn(id)),
                            static_cast<const TypeInfo*>(PointerIn(info))->deleter);
  return Share(Py_None);
}

}  // namespace hlojit::python
