#include "hlojit/hlo/verifier.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "hlojit/hlo/rules/limits.h"
#include "hlojit/hlo/rules/rules.h"
#include "hlojit/hlo/text/alias_syntax.h"

namespace hlojit {
namespace {

using enum Opcode;

// What a computation comes to with all that it calls.
struct Extent {
  int nesting = 0;
  int call_depth = 0;
  int64_t instructions = 0;
};

// Whether the declared result may have another float type than the inferred one.
bool MayRoundResult(const Instruction& op) {
  switch (op.opcode()) {
    case kCopy:
      return op.shape().is_array();
    case kAbs:
    case kImag:
    case kReal:
    case kFft:
      return !IsComplex(op.operand(0)->type());
    case kConstant:
      return false;
    default:
      return !rules::PassesValuesOn(op.opcode());
  }
}

absl::Status CheckOneFloatType(const Instruction& op) {
  if (rules::PassesValuesOn(op.opcode()) || op.has(kCollective) || op.is(kDot) ||
      op.is(kConvolution) || op.is(kSort) || op.is(kReduceWindow)) {
    return absl::OkStatus();
  }
  std::optional<int> first;
  for (int i = 0; i < op.operand_count(); ++i) {
    if (!IsFloat(op.operand(i)->type())) continue;
    if (!first) first = i;
    if (op.operand(i)->type() != op.operand(*first)->type()) {
      return InvalidArgument(Name(op.opcode()), " mixes float types: ", rules::Describe(op, *first),
                             ", ", rules::Describe(op, i));
    }
  }
  return absl::OkStatus();
}

// A computation that is applied to elements takes them in their own float type.
absl::Status CheckElementParameters(const Instruction& op) {
  if (rules::PassesValuesOn(op.opcode()) || op.has(kCollective)) return absl::OkStatus();
  for (const Computation* callee : op.callees()) {
    const int count = static_cast<int>(callee->parameters().size());
    for (int p = 0; p < count; ++p) {
      const bool one_each = op.is(kMap) || op.is(kScan);
      const int i = one_each ? p : op.is(kSort) ? p / 2 : p % (count / 2);
      if (callee->parameter(p)->type() != op.operand(i)->type()) {
        return InvalidArgument(Name(op.opcode()), " mixes float types: ", rules::Describe(op, i),
                               ", parameter ", p, " of ", callee->name(), " is ",
                               callee->parameter(p)->shape().ToString());
      }
    }
  }
  return absl::OkStatus();
}

absl::Status CheckTypes(const Instruction& op, VerifyMode mode) {
  HLOJIT_RETURN_IF_ERROR(rules::CheckShape(op.shape()));
  const rules::Inferred inferred = rules::Infer(op);
  if (!inferred.ok()) return inferred.status();
  const Shape& shape = rules::ShapeOf(*inferred);
  const bool lenient = mode == VerifyMode::kLenient;
  if (&shape != &op.shape() && shape != op.shape() &&
      !(lenient && MayRoundResult(op) && rules::Compatible(shape, op.shape()))) {
    return InvalidArgument(Name(op.opcode()), " gives ", shape.ToString(), ", but is declared as ",
                           op.shape().ToString());
  }
  if (lenient) return absl::OkStatus();
  HLOJIT_RETURN_IF_ERROR(CheckOneFloatType(op));
  return CheckElementParameters(op);
}

absl::Status CheckParameterNumbers(const Computation& computation) {
  for (int64_t i = 0; i < computation.parameters().size(); ++i) {
    const Instruction& parameter = *computation.parameter(i);
    const int64_t number = parameter.attrs<ParameterAttrs>().number;
    if (number == i) continue;
    return parameter.Locate(InvalidArgument(
        "the parameters of ", computation.name(), " must be numbered from 0, each once, but ",
        number > i ? absl::StrCat(i, " is missing")
                   : absl::StrCat(number, number < 0 ? " is negative" : " is used twice")));
  }
  return absl::OkStatus();
}

class Verifier {
 public:
  Verifier(const Module& module, VerifyMode mode) : module_(module), mode_(mode) {}

  absl::Status Run() {
    if (module_.entry() == nullptr || &module_.entry()->parent() != &module_) {
      return ModuleError("the module has no entry computation of its own");
    }
    for (const absl::string_view key : {text::kAliasesKey, text::kDonorsKey}) {
      if (FindOpaqueAttr(module_.config().opaque_attrs, key) == nullptr) continue;
      return ModuleError(absl::StrCat(key,
                                      " is among the opaque attributes, where it does nothing\n",
                                      "note: put it in the config's aliases or donors"));
    }
    for (const Computation* computation : module_.PostOrder()) {
      // Another module's computation is reported where it is called.
      if (&computation->parent() == &module_) HLOJIT_RETURN_IF_ERROR(Check(*computation));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status Check(const Computation& computation) {
    if (computation.root() == nullptr || &computation.root()->parent() != &computation) {
      return ModuleError(absl::StrCat(computation.name(), " has no root of its own"));
    }
    defined_.assign(computation.id_limit(), false);
    Extent extent{.instructions = computation.id_limit()};
    written_ += computation.id_limit();
    for (const Instruction* op : computation.PostOrder()) {
      absl::Status status = CheckOperands(*op);
      if (status.ok()) status = CheckCallees(*op, extent);
      if (status.ok()) status = CheckTypes(*op, mode_);
      if (!status.ok()) return op->Locate(status);
      defined_[op->id()] = true;
    }
    extents_[&computation] = extent;
    return CheckParameterNumbers(computation);
  }

  absl::Status CheckOperands(const Instruction& op) const {
    for (int i = 0; i < op.operand_count(); ++i) {
      const Instruction& operand = *op.operand(i);
      if (&operand.parent() != &op.parent()) {
        return InvalidArgument(rules::OperandName(op, i), " belongs to another computation, ",
                               operand.parent().name(), "\nnote: pass it in as a parameter");
      }
      if (!defined_[operand.id()]) {
        return InvalidArgument(rules::OperandName(op, i), " depends on this instruction, its user");
      }
    }
    return absl::OkStatus();
  }

  // Adds what `op` calls to `extent`.
  absl::Status CheckCallees(const Instruction& op, Extent& extent) const {
    for (const Computation* callee : op.callees()) {
      if (callee == nullptr) continue;  // The shape rule reports it.
      if (&callee->parent() != &module_) {
        return InvalidArgument(callee->name(), " belongs to another module",
                               "\nnote: Module::AddClone copies a computation");
      }
      const auto checked = extents_.find(callee);
      if (checked == extents_.end()) {
        return InvalidArgument(callee->name(), " calls itself, and HLO has no recursion");
      }
      const Extent& inner = checked->second;
      const bool is_inlined = op.is(kCall) || op.is(kFusion);
      extent.nesting = std::max(extent.nesting, inner.nesting + (is_inlined ? 0 : 1));
      extent.call_depth = std::max(extent.call_depth, inner.call_depth + 1);
      extent.instructions += inner.instructions;
    }
    if (extent.nesting > kMaxNesting || extent.call_depth > kMaxCallDepth) {
      return NestedTooDeeply(extent.nesting > kMaxNesting ? kMaxNesting : kMaxCallDepth);
    }
    return extent.instructions - written_ > kMaxCopiedInstructions ? TooManyCopies()
                                                                   : absl::OkStatus();
  }

  absl::Status ModuleError(absl::string_view message) const {
    return Locate(InvalidArgument(message), module_.source(), {});
  }

  const Module& module_;
  const VerifyMode mode_;
  // Of the computations checked so far.
  absl::flat_hash_map<const Computation*, Extent> extents_;
  int64_t written_ = 0;
  std::vector<bool> defined_;  // By id, in the present computation.
};

}  // namespace

absl::Status Verify(const Module& module, VerifyMode mode) { return Verifier(module, mode).Run(); }

}  // namespace hlojit
