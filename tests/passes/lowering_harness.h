// Lowers HLO text, checks that only the core is left, and evaluates it.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "hlojit/hlo/parser.h"
#include "hlojit/hlo/printer.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/pipeline.h"
#include "hlojit/runtime/external_ops.h"

namespace hlojit {

inline void ExpectCore(const Instruction& op) {
  using enum Opcode;
  const auto expect = [&](bool holds, const char* what) {
    if (!holds) ADD_FAILURE() << what << ": " << ToString(op);
  };
  expect(!op.has(kExpanded) && !op.is(kCall) && !op.is(kFusion), "not a core op");
  const bool passes_on = op.is(kParameter) || op.is(kConstant) || op.is(kGetTupleElement) ||
                         op.is(kCustomCall) || op.is(kOptBarrier) || op.shape().is_tuple();
  expect(passes_on || op.shape().element_count() > 0, "empty");
  expect(passes_on || !IsComplex(op.type()) || op.is(kBitcastConvert) || op.is(kFft), "complex");
  for (const Shape& leaf : op.shape().Leaves()) {
    expect(leaf.is_array() && !leaf.has_dynamic_dims(), "a token or a dynamic size");
  }
  expect(!op.is(kWhile) || op.shape().Leaves() == op.shape().elements(), "nested loop state");
  for (const Instruction* operand : op.operands()) {
    expect(!op.has(kElementwise) || operand->dims() == op.dims(), "a scalar operand");
  }
  if (op.callees().empty() || op.is(kWhile) || op.is(kConditional)) return;
  for (const Instruction* inner : op.callee()->PostOrder()) {
    expect(inner->callees().empty() && !inner->is(kGetTupleElement) &&
               (inner->shape().is_scalar() || inner == op.callee()->root()),
           "its computation is not scalar code");
  }
}

inline absl::StatusOr<Literal> LowerAndEvaluate(const std::string& text,
                                                const std::vector<Literal>& arguments = {},
                                                uint64_t seed = 0) {
  HLOJIT_ASSIGN_OR_RETURN(Module module, ParseModule(text, "m.hlo"));
  HLOJIT_RETURN_IF_ERROR(RunInterpreterPipeline(module));
  for (const Computation* computation : module.PostOrder()) {
    for (const Instruction* op : computation->PostOrder()) ExpectCore(*op);
  }
  return Evaluate(*module.entry(), arguments, RoutineHandler(seed));
}

}  // namespace hlojit
