#include "hlojit/runtime/external_ops.h"

#include <vector>

#include "hlojit/hlo/status.h"

namespace hlojit {
namespace {

// A literal serves as aligned memory.
Literal Bytes(int64_t count) { return Literal(Shape(ElementType::kU8, {count})); }

struct Memory {
  std::vector<Literal> operands, results, temporaries;

  void* Address(const RoutineBuffer& buffer) {
    switch (buffer.kind) {
      case RoutineBuffer::Kind::kOperand:
        return const_cast<std::byte*>(operands[buffer.index].data());
      case RoutineBuffer::Kind::kResult:
        return results[buffer.index].mutable_data();
      case RoutineBuffer::Kind::kTemporary:
        return temporaries[buffer.index].mutable_data();
    }
    HLOJIT_UNREACHABLE();
  }
};

void Run(const RoutineCall& call, Memory& memory, RunContext& context) {
  std::vector<void*> buffers;
  for (const RoutineBuffer& buffer : call.buffers) buffers.push_back(memory.Address(buffer));
  Literal params = Bytes(call.params.size());
  call.params.copy(reinterpret_cast<char*>(params.mutable_data()), call.params.size());
  Literal workspace = Bytes(call.workspace_bytes);
  const StageEnvironment environment{params.data(), workspace.mutable_data(), &context};
  call.function(buffers.data(), 0, call.split.rows, &environment);
}

}  // namespace

absl::StatusOr<Literal> RunPlan(const RoutinePlan& plan, absl::Span<const Literal> operands,
                                const Shape& result_shape, uint64_t seed,
                                Communicator* communicator) {
  Memory memory;
  memory.operands = Literal::Tuple({operands.begin(), operands.end()}).Leaves();
  for (const Shape& leaf : result_shape.Leaves()) memory.results.emplace_back(leaf);
  for (int64_t bytes : plan.temporary_bytes) memory.temporaries.push_back(Bytes(bytes));
  RunContext context;
  context.seed = seed;
  context.communicator = communicator;
  for (const RoutineCall& call : plan.calls) {
    Run(call, memory, context);
    if (const char* failure = context.failure) return absl::InternalError(failure);
  }
  return Literal::FromLeaves(result_shape, memory.results);
}

ExternalOpHandler RoutineHandler(uint64_t seed, Communicator* communicator) {
  return [=](const Instruction& instruction,
             absl::Span<const Literal> operands) -> absl::StatusOr<Literal> {
    HLOJIT_ASSIGN_OR_RETURN(const RoutinePlan plan, PlanRoutine(instruction, HostVectorUnit()));
    absl::StatusOr<Literal> result =
        RunPlan(plan, operands, instruction.shape(), seed, communicator);
    if (!result.ok()) return instruction.Locate(result.status());
    return result;
  };
}

}  // namespace hlojit
