#include "hlojit/tools/python/native/lab.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/cleanup/cleanup.h"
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
    if (literal.shape().is_token()) continue;
    std::copy_n(static_cast<const std::byte*>(Data(array)), literal.shape().byte_size(),
                literal.mutable_data());
  }
  return literals;
}

// Calls Python from work that has given up the GIL. An exception, from here or from a signal's
// handler, stays pending until that work is out, and nothing more is called.
template <typename Result, typename Use>
Result CallBack(PyObject* function, const std::string* text, Result on_exception, Use use) {
  const PyGILState_STATE gil = PyGILState_Ensure();
  const absl::Cleanup release = [gil] { PyGILState_Release(gil); };
  if (HasRaised()) return on_exception;
  try {
    const Ref argument = text != nullptr ? Str(*text) : nullptr;
    return use(Own(PyObject_CallFunctionObjArgs(function, argument.get(), nullptr)).get());
  } catch (const Raised&) {
    return on_exception;
  }
}

// _native.pyi gives the parts.
class Subject {
 public:
  explicit Subject(PyObject* subject) {
    PyObject *source = nullptr, *values = nullptr, *names = nullptr, *options = nullptr;
    unsigned long long seed = 0;
    Unpack(subject, "OOO!OKOOO", &source, &values, &PyList_Type, &names, &callbacks_, &seed,
           &options, &read_source_, &progress_);
    module = TakeModule(source);
    arguments = TakeLiterals(module, values);
    compile = TakeOptions(options);
    run.seed = seed;
    if (callbacks_ == Py_None) return;
    compile.custom_calls = BindForeignCalls(module);
    std::vector<std::string>& result_names = module.config().result_names;
    result_names.assign(module.entry()->root()->shape().Leaves().size() - PyList_Size(names), "");
    for (Py_ssize_t i = 0; i < PyList_Size(names); ++i) {
      result_names.emplace_back(Contents(PyList_GetItem(names, i)));
    }
  }

  template <typename Options, typename Work>
  auto Examine(Options options, Work work) {
    options.compile = compile;
    options.run = run;
    options.read_source = [this](const std::string& file) {
      return CallBack(read_source_, &file, std::string(),
                      [](PyObject* text) { return std::string(Contents(text)); });
    };
    options.progress = [this](const std::string& line) {
      return CallBack(progress_, &line, absl::CancelledError(),
                      [](PyObject*) { return absl::OkStatus(); });
    };
    const engine::InterruptPolling polling(options.run);
    const CallbackScope scope(callbacks_ != Py_None ? callbacks_ : nullptr);
    auto found = WithoutGil([&] { return work(module, arguments, options); });
    if (HasRaised()) throw Raised();
    return Value(std::move(found));
  }

  Module module;
  std::vector<Literal> arguments;
  CompileOptions compile;
  RunOptions run;

 private:
  PyObject *callbacks_ = nullptr, *read_source_ = nullptr, *progress_ = nullptr;
};

}  // namespace

Ref SimulateModule(PyObject* arguments) {
  PyObject *source = nullptr, *simulation = nullptr;
  Unpack(arguments, "OO", &source, &simulation);
  return Str(ToString(Value(Simulate(TakeModule(source), TakeSimulation(simulation)))));
}

Ref DiagnoseModule(PyObject* arguments) {
  PyObject *parts = nullptr, *simulation = nullptr, *tolerance = nullptr;
  int is_exhaustive = 0;
  Unpack(arguments, "OOOp", &parts, &simulation, &tolerance, &is_exhaustive);
  DiagnoseOptions options = {.simulate = TakeSimulation(simulation),
                             .is_exhaustive = is_exhaustive != 0};
  if (tolerance != Py_None) options.tolerance = PyFloat_AsDouble(tolerance);
  if (HasRaised()) throw Raised();
  Subject subject(parts);
  const Diagnosis found = subject.Examine(options, Diagnose);
  return Own(PyTuple_Pack(3, Str(ToString(found)).get(), Str(ToJson(found)).get(),
                          Str(ToHtml(found, subject.module.source().name)).get()));
}

Ref SearchModule(PyObject* arguments) {
  PyObject *parts = nullptr, *validation = nullptr, *should_stop = nullptr;
  const char* type = nullptr;
  double tolerance = 0;
  Unpack(arguments, "OsdOO", &parts, &type, &tolerance, &validation, &should_stop);
  Subject subject(parts);
  std::vector<Literal> second;
  if (validation != Py_None) second = TakeLiterals(subject.module, validation);
  const auto asks = [should_stop] {
    return CallBack(should_stop, nullptr, true, [](PyObject* answer) { return answer == Py_True; });
  };
  const MixedModule found = subject.Examine(SearchOptions{.type = type,
                                                          .tolerance = tolerance,
                                                          .should_stop = asks,
                                                          .validation_arguments = second},
                                            Search);
  const Ref handle = NewHandle(WithoutGil([&] { return Compile(found.module, subject.compile); }));
  return Own(PyTuple_Pack(4, Str(ToString(found)).get(), Str(ToJson(found)).get(),
                          Str(ToString(found.module)).get(), handle.get()));
}

}  // namespace hlojit::python
