#include "hlojit/runtime/executable.h"

#include <algorithm>
#include <new>
#include <string>

#include "hlojit/hlo/status.h"
#include "hlojit/runtime/compiled_program.h"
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
    return InvalidArgument("wrong number of results: expected ", program.result_shapes.size(),
                           ", found ", results);
  }
  return absl::OkStatus();
}

// What is wrong with a view, if anything.
std::string Fault(const Shape& expected, const Shape& found, const void* data) {
  if (found != expected) {
    return absl::StrCat("expected ", expected.ToString(), ", found ", found.ToString());
  }
  if (expected.byte_size() == 0) return "";
  if (data == nullptr) return "its data is null";
  const int alignment = ByteWidth(ComponentType(expected.type()));
  if (reinterpret_cast<uintptr_t>(data) % alignment == 0) return "";
  return absl::StrCat("its data is not aligned to ", alignment, " bytes");
}

// Arguments may share memory with each other, and results with nothing.
absl::Status CheckOverlap(absl::Span<const ArrayView> arguments,
                          absl::Span<const MutableArrayView> results) {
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
      if (begin != end) extents.push_back({begin, end, is_result, i});
    }
  };
  add(arguments, false);
  add(results, true);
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

}  // namespace

absl::Status PreparedCall::Run(absl::Span<const void* const> arguments,
                               absl::Span<void* const> results) {
  const CompiledProgram& program = *program_;
  HLOJIT_RETURN_IF_ERROR(CheckCounts(program, arguments.size(), results.size()));
  RunContext context = {.cancel = options_.cancel,
                        .pool = options_.pool,
                        .thread_count = options_.threads,
                        .seed = options_.seed,
                        .profile = options_.profile};
  const ScopedFloatMode mode(program.flushes_subnormals ? kFlushingFloatMode : kExactFloatMode);
  const RunStatus status =
      program.entry(arguments.data(), results.data(), scratch_.get(), &context);
  const char* failure = context.failure.load(std::memory_order_relaxed);
  if (failure != nullptr) return absl::InternalError(failure);
  if (status == RunStatus::kOk) return absl::OkStatus();
  return status == RunStatus::kCancelled ? absl::CancelledError("the run was cancelled")
                                         : absl::InternalError("the run failed");
}

int64_t PreparedCall::scratch_bytes() const {
  return program_->arena_bytes + options_.threads * program_->workspace_bytes;
}

const std::vector<Shape>& Executable::argument_shapes() const { return program_->argument_shapes; }
const std::vector<Shape>& Executable::result_shapes() const { return program_->result_shapes; }

absl::StatusOr<PreparedCall> Executable::Prepare(const RunOptions& options) const {
  if (options.threads < 0) return InvalidArgument("cannot run on ", options.threads, " threads");
  PreparedCall call;
  call.program_ = program_;
  call.options_ = options;
  int& threads = call.options_.threads;
  if (!program_->uses_threads) {
    threads = 1;
  } else if (options.pool != nullptr) {
    if (threads == 0) threads = options.pool->thread_count();
  } else {
    if (threads == 0) threads = DefaultThreadCount();
    DefaultThreadPool().Reserve(threads);
    call.options_.pool = &DefaultThreadPool();
  }
  HLOJIT_ASSIGN_OR_RETURN(call.scratch_, AllocateBuffer(call.scratch_bytes()));
  return call;
}

absl::Status Executable::Run(absl::Span<const ArrayView> arguments,
                             absl::Span<const MutableArrayView> results,
                             const RunOptions& options) const {
  HLOJIT_RETURN_IF_ERROR(CheckCounts(*program_, arguments.size(), results.size()));
  std::vector<const void*> argument_data;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string fault = Fault(argument_shapes()[i], arguments[i].shape, arguments[i].data);
    if (!fault.empty()) {
      return InvalidArgument("argument ", i, " (", program_->argument_names[i], "): ", fault);
    }
    argument_data.push_back(arguments[i].data);
  }
  std::vector<void*> result_data;
  for (size_t i = 0; i < results.size(); ++i) {
    const std::string fault = Fault(result_shapes()[i], results[i].shape, results[i].data);
    if (!fault.empty()) return InvalidArgument("result ", i, ": ", fault);
    result_data.push_back(results[i].data);
  }
  HLOJIT_RETURN_IF_ERROR(CheckOverlap(arguments, results));
  HLOJIT_ASSIGN_OR_RETURN(PreparedCall call, Prepare(options));
  return call.Run(argument_data, result_data);
}

absl::StatusOr<std::vector<Literal>> Executable::Run(absl::Span<const Literal> arguments,
                                                     const RunOptions& options) const {
  std::vector<ArrayView> argument_views;
  for (const Literal& argument : arguments) {
    for (const Literal& leaf : argument.Leaves()) {
      argument_views.push_back({leaf.shape(), leaf.data()});
    }
  }
  std::vector<Literal> results;
  std::vector<MutableArrayView> result_views;
  for (const Shape& shape : result_shapes()) {
    try {
      result_views.push_back({shape, results.emplace_back(shape).mutable_data()});
    } catch (const std::bad_alloc&) {
      return absl::ResourceExhaustedError(
          absl::StrCat("out of memory: cannot allocate the result ", shape.ToString()));
    }
  }
  HLOJIT_RETURN_IF_ERROR(Run(argument_views, result_views, options));
  return results;
}

}  // namespace hlojit
