#include "hlojit/runtime/executable.h"

#include <algorithm>
#include <new>
#include <string>

#include "hlojit/hlo/dynamic_results.h"
#include "hlojit/hlo/status.h"
#include "hlojit/runtime/call_state.h"
#include "hlojit/runtime/routines/float_mode.h"
#include "hlojit/runtime/routines/thread_pool.h"

namespace hlojit {
namespace {

absl::Status CheckCounts(const CompiledProgram& program, size_t arguments, size_t results) {
  if (arguments != program.argument_shapes.size()) {
    return InvalidArgument("wrong number of arguments: expected ", program.argument_shapes.size(),
                           ", found ", arguments);
  }
  if (results != program.result_shapes.size()) {
    return InvalidArgument(
        "wrong number of results: expected ", program.result_shapes.size(), ", found ", results,
        program.has_dynamic_results ? "\nnote: the last one gets the dynamic sizes of the others"
                                    : "");
  }
  return absl::OkStatus();
}

// What is wrong with a view, if anything.
std::string Fault(const Shape& expected, const auto& view) {
  const Shape& found = view.shape;
  if (found != (view.is_flat ? expected.WithDims({expected.element_count()}) : expected)) {
    return absl::StrCat("expected ", expected.ToString(), ", found ", found.ToString());
  }
  if (expected.byte_size() == 0) return "";
  if (view.data == nullptr) return "its data is null";
  const int alignment = ByteWidth(ComponentType(expected.type()));
  if (reinterpret_cast<uintptr_t>(view.data) % alignment == 0) return "";
  return absl::StrCat("its data is not aligned to ", alignment, " bytes");
}

// Arguments may share memory with each other, and results with nothing but their donor.
absl::Status CheckOverlap(absl::Span<const ArrayView> arguments,
                          absl::Span<const MutableArrayView> results,
                          absl::Span<const Donation> donations) {
  struct Extent {
    uintptr_t begin = 0;
    uintptr_t end = 0;
    bool is_result = false;
    size_t index = 0;
  };
  std::vector<Extent> extents;
  const auto add = [&](const auto& views, bool is_result) {
    for (size_t i = 0; i < views.size(); ++i) {
      const auto begin = reinterpret_cast<uintptr_t>(views[i].data);
      const uintptr_t end = begin + views[i].shape.byte_size();
      extents.push_back({begin, end, is_result, i});
    }
  };
  add(arguments, false);
  for (const auto [argument, result] : donations) {
    if (arguments[argument].data == results[result].data) extents[argument] = {};
  }
  add(results, true);
  std::erase_if(extents, [](const Extent& extent) { return extent.begin == extent.end; });
  std::ranges::sort(extents, {}, &Extent::begin);
  Extent furthest;
  for (const Extent& next : extents) {
    if (next.begin < furthest.end && (next.is_result || furthest.is_result)) {
      const Extent& other = next.is_result ? furthest : next;
      return InvalidArgument("result ", (next.is_result ? next : furthest).index, " overlaps ",
                             other.is_result ? "result " : "argument ", other.index);
    }
    if (next.end > furthest.end) furthest = next;
  }
  return absl::OkStatus();
}

absl::Status CheckViews(const CompiledProgram& program, absl::Span<const ArrayView> arguments,
                        absl::Span<const MutableArrayView> results) {
  HLOJIT_RETURN_IF_ERROR(CheckCounts(program, arguments.size(), results.size()));
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string fault = Fault(program.argument_shapes[i], arguments[i]);
    if (!fault.empty()) {
      return InvalidArgument("argument ", i, " (", program.argument_names[i], "): ", fault);
    }
  }
  for (size_t i = 0; i < results.size(); ++i) {
    const std::string fault = Fault(program.result_shapes[i], results[i]);
    if (!fault.empty()) return InvalidArgument("result ", i, ": ", fault);
  }
  return CheckOverlap(arguments, results, program.donations);
}

absl::Status RunHere(CallState& state, absl::Span<const void* const> arguments,
                     absl::Span<void* const> results) {
  const CompiledProgram& program = *state.program;
  const RunOptions& options = state.options;
  HLOJIT_RETURN_IF_ERROR(CheckCounts(program, arguments.size(), results.size()));
  RunContext context = {.cancel = options.cancel,
                        .pool = options.pool,
                        .thread_count = options.threads,
                        .seed = options.seed,
                        .profile = state.profile,
                        .host = &state.host,
                        .communicator = options.communicator,
                        .should_stop = options.should_stop};
  const ScopedFloatMode mode(program.flushes_subnormals ? kFlushingFloatMode : kExactFloatMode);
  const RunStatus status = program.entry(arguments.data(), results.data(), state.scratch, &context);
  if (const char* failure = context.failure.load(std::memory_order_relaxed)) {
    HLOJIT_RETURN_IF_ERROR(state.host.TakeFailure());
    return absl::InternalError(failure);
  }
  if (status == RunStatus::kOk) return absl::OkStatus();
  return status == RunStatus::kCancelled ? absl::CancelledError("the run was cancelled")
                                         : absl::InternalError("the run failed");
}

// The other devices learn of the outcome, even if this one could not begin.
absl::Status Finish(const RunOptions& options, absl::Status status) {
  return options.communicator == nullptr ? status : options.communicator->Finish(std::move(status));
}

}  // namespace

PreparedCall::PreparedCall(std::unique_ptr<CallState> state) : state_(std::move(state)) {}
PreparedCall::PreparedCall(PreparedCall&&) noexcept = default;
PreparedCall& PreparedCall::operator=(PreparedCall&&) noexcept = default;
PreparedCall::~PreparedCall() = default;

absl::Status PreparedCall::Run(absl::Span<const void* const> arguments,
                               absl::Span<void* const> results) {
  return Finish(state_->options, RunHere(*state_, arguments, results));
}

int PreparedCall::thread_count() const { return state_->options.threads; }

int64_t PreparedCall::scratch_bytes() const {
  return state_->program->arena_bytes + WorkspaceBytes(state_->program->workspace, thread_count());
}

void PreparedCall::set_scratch(void* memory) { state_->scratch = memory; }

const std::vector<Shape>& Executable::argument_shapes() const { return program_->argument_shapes; }
const std::vector<Shape>& Executable::result_shapes() const { return program_->result_shapes; }
bool Executable::has_dynamic_results() const { return program_->has_dynamic_results; }
const std::vector<Donation>& Executable::donations() const { return program_->donations; }
int Executable::device_count() const { return program_->device_count; }
bool Executable::has_loops() const { return program_->has_loops; }
int64_t Executable::code_bytes() const { return program_->code_bytes; }

int64_t Executable::scratch_bytes() const {
  return program_->arena_bytes + WorkspaceBytes(program_->workspace, 1);
}

absl::StatusOr<PreparedCall> Executable::PrepareWithoutScratch(const RunOptions& options) const {
  const int devices = options.communicator == nullptr ? 1 : options.communicator->device_count();
  if (device_count() > 1 && devices != device_count()) {
    return InvalidArgument("the module is for ", device_count(), " devices, not ", devices,
                           "\nnote: give --devices ", device_count(),
                           ", or a communicator of so many");
  }
  RunOptions filled = options;
  int& threads = filled.threads;
  if (threads == 0) threads = program_->threads;
  if (threads < 0) return InvalidArgument("cannot run on ", threads, " threads");
  if (!program_->uses_threads) {
    threads = 1;
  } else if (options.pool != nullptr) {
    if (threads == 0) threads = std::max(options.pool->thread_count(), 1);
  } else {
    if (threads == 0) threads = DefaultThreadCount();
    DefaultThreadPool().Reserve(threads);
    filled.pool = &DefaultThreadPool();
  }
  return PreparedCall(std::make_unique<CallState>(
      CallState{program_, filled, {program_->host_call_sites, program_->custom_calls}}));
}

absl::StatusOr<PreparedCall> Executable::Prepare(const RunOptions& options) const {
  HLOJIT_ASSIGN_OR_RETURN(PreparedCall call, PrepareWithoutScratch(options));
  HLOJIT_ASSIGN_OR_RETURN(call.state().allocation, AllocateBuffer(call.scratch_bytes()));
  call.set_scratch(call.state().allocation.get());
  return call;
}

absl::Status Executable::Run(absl::Span<const ArrayView> arguments,
                             absl::Span<const MutableArrayView> results,
                             const RunOptions& options) const {
  const absl::Status checked = CheckViews(*program_, arguments, results);
  if (!checked.ok()) return Finish(options, checked);
  absl::StatusOr<PreparedCall> call = Prepare(options);
  if (!call.ok()) return Finish(options, call.status());
  std::vector<const void*> argument_data;
  for (const ArrayView& argument : arguments) argument_data.push_back(argument.data);
  std::vector<void*> result_data;
  for (const MutableArrayView& result : results) result_data.push_back(result.data);
  return call->Run(argument_data, result_data);
}

absl::StatusOr<std::vector<Literal>> Executable::Run(absl::Span<const Literal> arguments,
                                                     const RunOptions& options) const {
  std::vector<ArrayView> argument_views;
  for (const Literal& argument : arguments) {
    for (const Literal& leaf : argument.Leaves()) {
      argument_views.emplace_back(leaf.shape(), leaf.data());
    }
  }
  std::vector<Literal> results;
  std::vector<MutableArrayView> result_views;
  for (const Shape& shape : result_shapes()) {
    try {
      result_views.emplace_back(
          shape, results.emplace_back(Shape(shape.type(), shape.dims())).mutable_data());
    } catch (const std::bad_alloc&) {
      return Finish(options, absl::ResourceExhaustedError(absl::StrCat(
                                 "out of memory: cannot allocate the result ", shape.ToString())));
    }
  }
  HLOJIT_RETURN_IF_ERROR(Run(argument_views, result_views, options));
  if (has_dynamic_results()) return AtTrueSizes(std::move(results));
  return results;
}

}  // namespace hlojit
