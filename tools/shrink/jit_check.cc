#include "hlojit/tools/shrink/jit_check.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstring>
#include <deque>
#include <new>

#include "hlojit/hlo/status.h"
#include "hlojit/runtime/external_ops.h"

namespace hlojit {
namespace {

// Memory that ends where an inaccessible page begins, and so is aligned to no more than its size.
class GuardedBuffer {
 public:
  explicit GuardedBuffer(size_t size)
      : page_(sysconf(_SC_PAGESIZE)),
        usable_((size + page_ - 1) / page_ * page_),
        size_(size),
        mapping_(mmap(nullptr, usable_ + page_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (mapping_ == MAP_FAILED) throw std::bad_alloc();
    mprotect(mapping_, usable_, PROT_READ | PROT_WRITE);
  }
  GuardedBuffer(const GuardedBuffer&) = delete;
  GuardedBuffer& operator=(const GuardedBuffer&) = delete;
  ~GuardedBuffer() { munmap(mapping_, usable_ + page_); }

  std::byte* data() const { return static_cast<std::byte*>(mapping_) + usable_ - size_; }
  void MakeReadOnly() { mprotect(mapping_, usable_, PROT_READ); }

 private:
  size_t page_;
  size_t usable_;
  size_t size_;
  void* mapping_;
};

absl::StatusOr<Literal> RunGuarded(const Executable& executable, const Shape& result_shape,
                                   const std::vector<Literal>& arguments,
                                   const RunOptions& options) {
  constexpr int kUnwritten = 0xA5;  // No likely result, nor a valid pred.
  std::deque<GuardedBuffer> buffers;
  std::vector<ArrayView> inputs;
  for (const Literal& leaf : Literal::Tuple(arguments).Leaves()) {
    GuardedBuffer& buffer = buffers.emplace_back(leaf.shape().byte_size());
    std::memcpy(buffer.data(), leaf.data(), leaf.shape().byte_size());
    buffer.MakeReadOnly();
    inputs.push_back({leaf.shape(), buffer.data()});
  }
  std::vector<MutableArrayView> outputs;
  for (const Shape& shape : executable.result_shapes()) {
    outputs.push_back({shape, buffers.emplace_back(shape.byte_size()).data()});
    std::memset(outputs.back().data, kUnwritten, shape.byte_size());
  }
  HLOJIT_RETURN_IF_ERROR(executable.Run(inputs, outputs, options));
  std::vector<Literal> leaves;
  for (const MutableArrayView& output : outputs) {
    std::memcpy(leaves.emplace_back(output.shape).mutable_data(), output.data,
                output.shape.byte_size());
  }
  return Literal::FromLeaves(result_shape, leaves);
}

absl::Status Explain(absl::string_view context, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(context, status.message())};
}

}  // namespace

absl::Status CheckJit(const Module& module, absl::Span<const std::vector<Literal>> trials,
                      const JitCheck& check) {
  HLOJIT_ASSIGN_OR_RETURN(const Executable executable, Compile(module, check.compile));
  Module lowered = module.Clone();
  HLOJIT_RETURN_IF_ERROR(RunInterpreterPipeline(lowered));
  const Shape& shape = module.entry()->root()->shape();
  RunOptions serial = check.run;
  serial.threads = 1;
  for (const std::vector<Literal>& arguments : trials) {
    HLOJIT_ASSIGN_OR_RETURN(const Literal expected,
                            Evaluate(*lowered.entry(), arguments, RoutineHandler(check.run.seed)));
    HLOJIT_ASSIGN_OR_RETURN(const Literal actual,
                            RunGuarded(executable, shape, arguments, check.run));
    if (actual != expected) {
      HLOJIT_RETURN_IF_ERROR(Explain("the JIT differs from the evaluator: ",
                                     CompareResults(module, expected, actual, check.tolerance)));
    }
    if (check.run.threads == 1) continue;
    HLOJIT_ASSIGN_OR_RETURN(const Literal alone, RunGuarded(executable, shape, arguments, serial));
    if (actual != alone) {
      HLOJIT_RETURN_IF_ERROR(Explain("several threads differ from one: ",
                                     CompareResults(module, alone, actual, {0, 0})));
    }
  }
  return absl::OkStatus();
}

}  // namespace hlojit
