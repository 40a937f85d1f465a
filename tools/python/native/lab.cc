#include "hlojit/tools/python/native/lab.h"

#include <algorithm>
#include <string>
#include <vector>

#include "hlojit/hlo/printer.h"
#include "hlojit/lab/diagnose.h"
#include "hlojit/lab/search.h"
#include "hlojit/lab/simulate.h"
#include "hlojit/tools/engine/interrupts.h"
#include "hlojit/tools/python/native/arrays.h"
#include "hlojit/tools/python/native/callbacks.h"
#include "hlojit/tools/python/native/executables.h"
#include "hlojit/tools/python/native/sources.h"

namespace hlojit::python {
namespace {

SimulateOptions TakeSimulation(PyObject* simulation) {
  const char *format = nullptr, *accumulate = nullptr;
  int rounding = 0, saturate = 0;
  PyObject* only = nullptr;
  Unpack(simulation, "ssipO!", &format, &accumulate, &rounding, &saturate, &PyList_Type, &only);
  SimulateOptions options = {format, accumulate, static_cast<Rounding>(rounding), saturate != 0};
  for (Py_ssize_t i = 0; i < PyList_Size(only); ++i) {
    options.only.emplace_back(Contents(PyList_GetItem(only, i)));
  }
  return options;
}

std::vector<Literal> TakeLiterals(const Module& module, PyObject* values) {
  std::vector<Shape> shapes;
  std::vector<std::string> names;
  for (const Instruction* parameter : module.entry()->parameters()) {
    for (const Shape& leaf : parameter->shape().Leaves()) shapes.push_back(leaf);
    names.resize(shapes.size(), parameter->name());
  }
  std::vector<Literal> literals;
  for (const Ref& array : TakeArguments(values, shapes, names)) {
    Literal& literal = literals.emplace_back(shapes[literals.size()]);
    std::copy_n(static_cast<const std::byte*>(Data(array)), literal.shape().byte_size(),
                literal.mutable_data());
  }
  return literals;
}

Ref Strings(const std::vector<std::string>& texts) { return List(texts, Str); }

}  // namespace

Ref SimulateModule(PyObject* arguments) {
  PyObject *source = nullptr, *simulation = nullptr;
  Unpack(arguments, "OO", &source, &simulation);
  return Str(ToString(Value(Simulate(TakeModule(source), TakeSimulation(simulation)))));
}

Ref DiagnoseModule(PyObject* arguments) {
  PyObject *source = nullptr, *values = nullptr, *simulation = nullptr, *compile = nullptr;
  unsigned long long seed = 0;
  Unpack(arguments, "OOKOO", &source, &values, &seed, &simulation, &compile);
  const Module module = TakeModule(source);
  const std::vector<Literal> literals = TakeLiterals(module, values);
  DiagnoseOptions options = {TakeSimulation(simulation), TakeOptions(compile), {.seed = seed}};
  const engine::InterruptPolling polling(options.run);
  absl::StatusOr<Diagnosis> found = WithoutGil([&] { return Diagnose(module, literals, options); });
  if (HasRaised()) throw Raised();
  Check(found.status());
  return Strings({ToString(*found), ToJson(*found), ToHtml(*found, module.source().name)});
}

Ref SearchModule(PyObject* arguments) {
  PyObject *source = nullptr, *values = nullptr, *progress = nullptr, *compile = nullptr;
  unsigned long long seed = 0;
  const char* type = nullptr;
  double tolerance = 0;
  Unpack(arguments, "OOKsdOO", &source, &values, &seed, &type, &tolerance, &progress, &compile);
  const Module module = TakeModule(source);
  const std::vector<Literal> literals = TakeLiterals(module, values);
  // An exception, from here or from a signal's handler, stays pending until the search is out.
  const auto report = [progress](const std::string& line) {
    const PyGILState_STATE gil = PyGILState_Ensure();
    const bool goes_on =
        !HasRaised() && Ref(PyObject_CallFunction(progress, "s", line.c_str())) != nullptr;
    PyGILState_Release(gil);
    return goes_on ? absl::OkStatus() : absl::CancelledError();
  };
  SearchOptions options = {type, tolerance, TakeOptions(compile), {.seed = seed}, report};
  const engine::InterruptPolling polling(options.run);
  absl::StatusOr<MixedModule> found = WithoutGil([&] { return Search(module, literals, options); });
  if (HasRaised()) throw Raised();
  Check(found.status());
  return Strings({ToString(*found), ToJson(*found), ToString(found->module)});
}

}  // namespace hlojit::python
