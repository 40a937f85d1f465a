#include "hlojit/tools/shrink/jit_check.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstring>
#include <deque>
#include <new>
#include <utility>

#include "hlojit/codegen/steps.h"
#include "hlojit/hlo/dynamic_results.h"
#include "hlojit/hlo/status.h"
#include "hlojit/runtime/call_state.h"
#include "hlojit/runtime/external_ops.h"

namespace hlojit {
namespace {

enum class Side { kBefore, kAfter };

// Memory with an inaccessible page right on one side. It is aligned to no more than its size.
class GuardedBuffer {
 public:
  GuardedBuffer(size_t size, Side side)
      : page_(sysconf(_SC_PAGESIZE)),
        usable_((size + page_ - 1) / page_ * page_),
        offset_(side == Side::kAfter ? usable_ - size : 0),
        mapping_(
            mmap(nullptr, usable_ + 2 * page_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (mapping_ == MAP_FAILED) throw std::bad_alloc();
    mprotect(pages(), usable_, PROT_READ | PROT_WRITE);
    constexpr int kUnwritten = 0xA5;  // No likely result, nor a valid pred.
    std::memset(data(), kUnwritten, size);
  }
  GuardedBuffer(const GuardedBuffer&) = delete;
  GuardedBuffer& operator=(const GuardedBuffer&) = delete;
  ~GuardedBuffer() { munmap(mapping_, usable_ + 2 * page_); }

  std::byte* data() const { return pages() + offset_; }
  void MakeReadOnly() { mprotect(pages(), usable_, PROT_READ); }

 private:
  std::byte* pages() const { return static_cast<std::byte*>(mapping_) + page_; }

  size_t page_;
  size_t usable_;
  size_t offset_;
  void* mapping_;
};

absl::StatusOr<Literal> RunGuarded(const Executable& executable, const Shape& result_shape,
                                   const std::vector<Literal>& arguments, const RunOptions& options,
                                   Side side, absl::Span<const Donation> donations = {}) {
  std::deque<GuardedBuffer> buffers;
  std::vector<const void*> inputs;
  for (const Literal& leaf : Literal::Tuple(arguments).Leaves()) {
    GuardedBuffer& buffer = buffers.emplace_back(leaf.shape().byte_size(), side);
    std::memcpy(buffer.data(), leaf.data(), leaf.shape().byte_size());
    buffer.MakeReadOnly();
    inputs.push_back(buffer.data());
  }
  std::vector<void*> outputs;
  for (const Shape& shape : executable.result_shapes()) {
    outputs.push_back(buffers.emplace_back(shape.byte_size(), side).data());
  }
  for (const auto [argument, result] : donations) {
    std::memcpy(outputs[result], inputs[argument], executable.result_shapes()[result].byte_size());
    inputs[argument] = outputs[result];
  }
  HLOJIT_ASSIGN_OR_RETURN(PreparedCall call, executable.Prepare(options));
  call.state().scratch = buffers.emplace_back(call.scratch_bytes(), side).data();
  HLOJIT_RETURN_IF_ERROR(call.Run(inputs, outputs));
  std::vector<Literal> leaves;
  for (const Shape& shape : executable.result_shapes()) {
    const void* output = outputs[leaves.size()];
    std::memcpy(leaves.emplace_back(shape).mutable_data(), output, shape.byte_size());
  }
  return Literal::FromLeaves(result_shape,
                             executable.has_dynamic_results() ? AtTrueSizes(leaves) : leaves);
}

absl::Status Explain(absl::string_view context, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(context, status.message())};
}

}  // namespace

absl::Status CheckJit(const Module& module, absl::Span<const std::vector<Literal>> trials,
                      const JitCheck& check) {
  HLOJIT_ASSIGN_OR_RETURN(const Executable executable, Compile(module, check.compile));
  std::optional<Executable> retuned;
  if (check.other_machine) {
    HLOJIT_ASSIGN_OR_RETURN(CompileJob job, CheckInputs(module, check.compile));
    job.target.machine = *check.other_machine;
    HLOJIT_ASSIGN_OR_RETURN(retuned, Compile(job));
  }
  Module lowered = module.Clone();
  HLOJIT_RETURN_IF_ERROR(RunInterpreterPipeline(lowered));
  const Shape& shape = module.entry()->root()->shape();
  RunOptions serial = check.run;
  serial.threads = 1;
  const auto compare = [&](absl::string_view fault, const Literal& expected,
                           const absl::StatusOr<Literal>& actual, const Tolerance& tolerance) {
    if (!actual.ok() || *actual == expected) return actual.status();
    return Explain(fault, CompareResults(module, expected, *actual, tolerance));
  };
  for (const std::vector<Literal>& arguments : trials) {
    const ExternalOpHandler handler = RoutineHandler(check.run.seed);
    HLOJIT_ASSIGN_OR_RETURN(const Literal evaluated,
                            Evaluate(*lowered.entry(), arguments, handler));
    Literal expected = AsDeclared(shape, evaluated);
    absl::string_view fault = "the JIT differs from the evaluator: ";
    if (check.twin != nullptr) {
      HLOJIT_ASSIGN_OR_RETURN(Literal known, Interpret(*check.twin, arguments, handler));
      HLOJIT_RETURN_IF_ERROR(
          compare("the evaluator differs from the twin: ", known, expected, check.tolerance));
      expected = std::move(known);
      fault = "the JIT differs from the twin: ";
    }
    HLOJIT_ASSIGN_OR_RETURN(const Literal actual,
                            RunGuarded(executable, shape, arguments, check.run, Side::kAfter));
    HLOJIT_RETURN_IF_ERROR(compare(fault, expected, actual, check.tolerance));
    HLOJIT_RETURN_IF_ERROR(compare("a second run, on one thread, differs: ", actual,
                                   RunGuarded(executable, shape, arguments, serial, Side::kBefore),
                                   {0, 0}));
    if (retuned) {
      HLOJIT_RETURN_IF_ERROR(compare(
          "code for another machine model differs: ", actual,
          RunGuarded(*retuned, shape, arguments, check.run, Side::kAfter, retuned->donations()),
          {0, 0}));
    }
    if (executable.donations().empty()) continue;
    HLOJIT_RETURN_IF_ERROR(compare(
        "a run in place of the donated arguments differs: ", actual,
        RunGuarded(executable, shape, arguments, check.run, Side::kAfter, executable.donations()),
        {0, 0}));
  }
  return absl::OkStatus();
}

}  // namespace hlojit
