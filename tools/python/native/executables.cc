#include "hlojit/tools/python/native/executables.h"

#include <optional>
#include <vector>

#include "hlojit/codegen/saved.h"
#include "hlojit/runtime/call_state.h"
#include "hlojit/tools/python/native/arrays.h"
#include "hlojit/tools/python/native/scratch.h"
#include "hlojit/tools/python/native/signals.h"
#include "hlojit/tools/python/native/sources.h"

namespace hlojit::python {
namespace {

struct Handle {
  static constexpr char kName[] = "hlojit.Executable";

  // It has no scratch memory of its own.
  PreparedCall TakeCall() {
    if (idle_calls.empty()) {
      idle_calls.push_back(Value(executable.Prepare()));
      idle_calls.back().state().allocation.reset();
    }
    PreparedCall call = std::move(idle_calls.back());
    idle_calls.pop_back();
    return call;
  }

  Executable executable;
  std::vector<PreparedCall> idle_calls;  // The GIL guards them.
};

Ref NewHandle(absl::StatusOr<Executable> executable) {
  return Box(std::make_unique<Handle>(Handle{Value(std::move(executable))}));
}

const Executable& OnlyExecutable(PyObject* arguments) {
  PyObject* handle = nullptr;
  Unpack(arguments, "O", &handle);
  return Unbox<Handle>(handle).executable;
}

template <typename Pointer>
absl::InlinedVector<Pointer, 16> Pointers(const std::vector<Ref>& arrays) {
  absl::InlinedVector<Pointer, 16> pointers;
  for (const Ref& array : arrays) pointers.push_back(Data(array));
  return pointers;
}

}  // namespace

CompileOptions TakeOptions(PyObject* options) {
  const char *cpu = nullptr, *cache_dir = nullptr;
  int threads = 0, fast_math = 0, flush_subnormals = 0;
  Unpack(options, "sippy", &cpu, &threads, &fast_math, &flush_subnormals, &cache_dir);
  // A call never writes to its arguments, so a donation would only add a copy.
  return {.cpu = cpu,
          .threads = threads,
          .fast_math = fast_math != 0,
          .flush_subnormals = flush_subnormals != 0,
          .donations = std::vector<Donation>(),
          .cache_dir = cache_dir,
          .pausable_loops = true};
}

Ref CompileModule(PyObject* arguments) {
  PyObject *source = nullptr, *settings = nullptr;
  Unpack(arguments, "OO", &source, &settings);
  const Module module = TakeModule(source);
  const CompileOptions options = TakeOptions(settings);
  return NewHandle(WithoutGil([&] { return Compile(module, options); }));
}

Ref LoadSaved(PyObject* arguments) {
  PyObject* saved = nullptr;
  int threads = 0;
  Unpack(arguments, "Si", &saved, &threads);
  const absl::string_view bytes = Contents(saved);
  return NewHandle(WithoutGil(
      [&] { return LoadExecutable(bytes, {.threads = threads, .pausable_loops = true}); }));
}

Ref Save(PyObject* arguments) { return Bytes(Value(SaveExecutable(OnlyExecutable(arguments)))); }

Ref Signature(PyObject* arguments) {
  const Executable& executable = OnlyExecutable(arguments);
  return Own(PyTuple_Pack(3, List(executable.argument_shapes(), Describe).get(),
                          List(executable.result_shapes(), Describe).get(),
                          executable.has_dynamic_results() ? Py_True : Py_False));
}

Ref Run(PyObject* arguments) {
  PyObject *box = nullptr, *values = nullptr;
  unsigned long long seed = 0;
  Unpack(arguments, "OOK", &box, &values, &seed);
  auto& handle = Unbox<Handle>(box);
  const CompiledProgram& program = handle.executable.program();
  const std::vector<Ref> inputs =
      TakeArguments(values, program.argument_shapes, program.argument_names);
  std::vector<Ref> outputs;
  outputs.reserve(program.result_shapes.size());
  for (const Shape& shape : program.result_shapes) outputs.push_back(NewArray(shape));
  const auto input_data = Pointers<const void*>(inputs);
  const auto output_data = Pointers<void*>(outputs);

  PreparedCall call = handle.TakeCall();
  const Scratch scratch(call.scratch_bytes());
  call.state().scratch = scratch.data();
  call.state().options.seed = seed;
  std::optional<SignalPolling> polling;
  if (program.has_loops) polling.emplace(call.state().options);
  const absl::Status status = WithoutGil([&] { return call.Run(input_data, output_data); });
  handle.idle_calls.push_back(std::move(call));
  if (absl::IsCancelled(status)) throw Raised();
  Check(status);
  return List(outputs, [](const Ref& output) { return Share(output.get()); });
}

}  // namespace hlojit::python
