#include "hlojit/tools/python/native/executables.h"

#include <optional>
#include <vector>

#include "hlojit/codegen/saved.h"
#include "hlojit/runtime/compiled_program.h"
#include "hlojit/tools/engine/blocks.h"
#include "hlojit/tools/engine/interrupts.h"
#include "hlojit/tools/python/native/arrays.h"
#include "hlojit/tools/python/native/callbacks.h"
#include "hlojit/tools/python/native/sources.h"

namespace hlojit::python {
namespace {

struct Handle {
  static constexpr char kName[] = "hlojit.Executable";
  Executable executable;
};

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

Ref NewHandle(absl::StatusOr<Executable> executable) {
  return Box(std::make_unique<Handle>(Handle{Value(std::move(executable))}));
}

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
  int makes_foreign_calls = 0;
  Unpack(arguments, "OO|p", &source, &settings, &makes_foreign_calls);
  Module module = TakeModule(source);
  CompileOptions options = TakeOptions(settings);
  if (makes_foreign_calls != 0) options.custom_calls = BindForeignCalls(module);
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
  PyObject *box = nullptr, *values = nullptr, *functions = nullptr;
  unsigned long long seed = 0;
  Unpack(arguments, "OOK|O!", &box, &values, &seed, &PyTuple_Type, &functions);
  const Executable& executable = Unbox<Handle>(box).executable;
  const CompiledProgram& program = executable.program();
  const std::vector<Ref> inputs =
      TakeArguments(values, program.argument_shapes, program.argument_names);
  std::vector<Ref> outputs;
  outputs.reserve(program.result_shapes.size());
  for (const Shape& shape : program.result_shapes) outputs.push_back(NewArray(shape));
  const auto input_data = Pointers<const void*>(inputs);
  const auto output_data = Pointers<void*>(outputs);

  RunOptions options = {.seed = seed};
  std::optional<engine::InterruptPolling> polling;
  if (program.has_loops) polling.emplace(options);
  PreparedCall call = Value(executable.PrepareWithoutScratch(options));
  const engine::Block scratch = Value(engine::Block::Allocate(call.scratch_bytes()));
  call.set_scratch(scratch.data());
  const CallbackScope scope(functions);
  const absl::Status status = WithoutGil([&] { return call.Run(input_data, output_data); });
  if (absl::IsCancelled(status) && HasRaised()) throw Raised();
  Check(status);
  return List(outputs, [](const Ref& output) { return Share(output.get()); });
}

}  // namespace hlojit::python
