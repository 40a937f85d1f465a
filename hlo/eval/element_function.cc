#include "hlojit/hlo/eval/element_function.h"

#include <algorithm>
#include <array>
#include <utility>

#include "hlojit/hlo/eval/arrays.h"
#include "hlojit/hlo/eval/elementwise.h"
#include "hlojit/hlo/status.h"

namespace hlojit::eval {
namespace {

bool IsElementStep(const Instruction* op) {
  if (op->is(Opcode::kTuple)) return op == op->parent().root();
  if (!op->shape().is_scalar() || IsComplex(op->type())) return false;
  return op->is(Opcode::kParameter) || op->is(Opcode::kBitcastConvert) ||
         op->literal() != nullptr || (op->has(kElementwise) && !op->has(kExpanded));
}

}  // namespace

ElementFunction::ElementFunction(const Computation& computation, Runner run)
    : computation_(computation),
      run_(std::move(run)),
      steps_(computation.PostOrder()),
      values_(computation.id_limit()),
      results_(std::max<size_t>(computation.root()->shape().elements().size(), 1)) {
  if (!std::ranges::all_of(steps_, IsElementStep)) steps_.clear();
}

absl::Span<const Element> ElementFunction::operator()(absl::Span<const Element> arguments) {
  if (!steps_.empty()) {
    RunSteps(arguments);
  } else if (status_.ok()) {
    status_ = RunInGeneral(arguments);
  }
  return results_;
}

void ElementFunction::RunSteps(absl::Span<const Element> arguments) {
  std::array<Element, 3> operands;
  for (const Instruction* op : steps_) {
    Element& value = values_[op->id()];
    if (op->is(Opcode::kParameter)) {
      value = arguments[op->attrs<ParameterAttrs>().number].To(op->type());
    } else if (op->is(Opcode::kConstant)) {
      value = Get(*op->literal(), 0);
    } else if (op->is(Opcode::kBitcastConvert)) {
      value = {op->type(), values_[op->operand(0)->id()].bits};
    } else if (!op->is(Opcode::kTuple)) {
      for (int i = 0; i < op->operand_count(); ++i) operands[i] = values_[op->operand(i)->id()];
      value = Apply(*op, absl::MakeSpan(operands).first(op->operand_count()));
    }
  }
  const Instruction* root = computation_.root();
  for (int i = 0; i < results_.size(); ++i) {
    results_[i] = values_[(root->is(Opcode::kTuple) ? root->operand(i) : root)->id()];
  }
}

absl::Status ElementFunction::RunInGeneral(absl::Span<const Element> arguments) {
  std::vector<Literal> scalars;
  for (const Instruction* parameter : computation_.parameters()) {
    const Element argument = arguments[scalars.size()];
    Set(scalars.emplace_back(parameter->shape()), 0, argument);
  }
  HLOJIT_ASSIGN_OR_RETURN(const Literal result, run_(std::move(scalars)));
  std::ranges::transform(result.Leaves(), results_.begin(),
                         [](const Literal& scalar) { return Get(scalar, 0); });
  return absl::OkStatus();
}

}  // namespace hlojit::eval
