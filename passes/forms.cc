#include "hlojit/passes/forms.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "hlojit/hlo/analysis/library_ops.h"
#include "hlojit/hlo/analysis/sweep.h"
#include "hlojit/hlo/analysis/value_facts.h"
#include "hlojit/hlo/custom_call_targets.h"
#include "hlojit/passes/lowering/scalar_code.h"
#include "hlojit/passes/precision/precision.h"

namespace hlojit {
namespace {

using enum Opcode;

// How a computation is run, which decides what it may hold.
enum class Role : uint8_t {
  kSteps,     // The entry, and the computations of loops and branches: one step after another.
  kFused,     // A fusion's: inside one loop nest.
  kElements,  // A reducer or a comparator, on single elements. Or a custom call's, never run.
};

template <typename Test>
bool AnyLeaf(const Shape& shape, const Test& test) {
  if (!shape.is_tuple()) return test(shape);
  return absl::c_any_of(shape.elements(), [&](const Shape& s) { return AnyLeaf(s, test); });
}

// Of the result and the operands. A tuple's arrays are looked at where they are made, and taken.
template <typename Test>
bool TouchesArray(const Instruction& op, const Test& test) {
  const auto passes = [&](const Instruction* x) {
    return x->shape().is_array() && test(x->shape());
  };
  return AnyLeaf(op.shape(), test) || absl::c_any_of(op.operands(), passes);
}

bool OnlyHandsOn(const Instruction& op) {
  return op.is(kParameter) || op.is(kConstant) || op.is(kTuple) || op.is(kGetTupleElement) ||
         op.is(kOptBarrier) || op.is(kWhile) || op.is(kConditional);
}

bool IsPlainShape(const Instruction& op) {
  return !AnyLeaf(op.shape(), [](const Shape& leaf) {
    return leaf.has_dynamic_dims() || leaf.is_tiled() ||
           !std::ranges::is_sorted(leaf.layout(), std::greater());
  });
}

bool KeepsComplexOutOfArithmetic(const Instruction& op) {
  return OnlyHandsOn(op) || IsAlias(op) || op.is(kFft) || op.is(kCustomCall) ||
         !TouchesArray(op, [](const Shape& leaf) { return IsComplex(leaf.type()); });
}

bool KeepsEmptyArraysOutOfLoops(const Instruction& op) {
  return OnlyHandsOn(op) || op.is(kCustomCall) ||
         !TouchesArray(op, [](const Shape& leaf) { return leaf.element_count() == 0; });
}

bool KeepsTokensInTheSignature(const Instruction& op) {
  const bool in_entry = &op.parent() == op.parent().parent().entry();
  return (in_entry && OnlyHandsOn(op)) || !AnyLeaf(op.shape(), std::mem_fn(&Shape::is_token));
}

bool HasArrayValue(const Instruction& op) {
  return !op.is(kConstant) || (op.literal() != nullptr && !op.shape().is_tuple());
}

bool CastsWholeBytes(const Instruction& op) {
  if (!op.is(kBitcastConvert)) return true;
  const ElementType from = op.operand(0)->type();
  return from != ElementType::kPred && op.type() != ElementType::kPred &&
         (BitWidth(from) == BitWidth(op.type()) ||
          std::min(BitWidth(from), BitWidth(op.type())) >= 8);
}

bool HasNoScalarBesideArrays(const Instruction& op) {
  const auto fits = [&](const Instruction* x) { return x->dims() == op.dims(); };
  return !(op.is(kSelect) || op.is(kClamp)) || absl::c_all_of(op.operands(), fits);
}

bool CallsNoLoweredTarget(const Instruction& op) {
  return !op.is(kCustomCall) || !IsLoweredTarget(op.attrs<CustomCallAttrs>().target);
}

bool CallsScalarCode(const Instruction& op) {
  const bool has_function =
      op.is(kReduce) || op.is(kReduceWindow) || op.is(kScatter) || op.is(kSort);
  return !has_function || IsScalarCode(*op.callee());
}

bool HasFlatState(const Instruction& op) {
  return !op.is(kWhile) ||
         (op.shape().is_tuple() && std::ranges::none_of(op.shape().elements(), &Shape::is_tuple));
}

bool IsAStep(const Instruction& op) {
  return OnlyHandsOn(op) || IsAlias(op) || op.is(kFusion) || op.is(kSort) || IsLibraryCall(op);
}

bool SortsRows(const Instruction& op) {
  return !op.is(kSort) || op.attrs<SortAttrs>().dims[0] == op.operand(0)->shape().rank() - 1;
}

bool IsRoot(const Instruction& op) { return &op == op.parent().root(); }

bool HasElementCode(const Instruction& op) {
  if (op.is(kTuple) || op.is(kScatter) || AsPrefix(op)) return IsRoot(op);
  if (op.is(kGetTupleElement)) return IsAccumulation(*op.operand(0));
  if (op.is(kParameter) || op.is(kConstant)) return op.shape().is_array() && !IsRoot(op);
  if (op.is(kBitcastConvert)) return !IsAlias(op);
  return op.has(kElementwise) || op.has(kMovesData) || op.is(kIota) || IsAccumulation(op);
}

bool HasResultsOfOneSize(const Instruction& op) {
  const auto fits = [&](const Instruction* result) {
    return result->shape().is_array() && result->dims() == op.operand(0)->dims();
  };
  return !op.is(kTuple) || (op.operand_count() > 0 && absl::c_all_of(op.operands(), fits));
}

bool UpdatesItsOwnParameters(const Instruction& op) {
  const InstructionSpan parameters = op.parent().parameters();
  const size_t targets = IsRoot(op) ? InPlaceOperands(op) : 0;
  for (size_t i = 0; i < targets; ++i) {
    const Instruction* target = op.operands()[i];
    if (i >= parameters.size() || target != parameters[i] || target->uses().size() > 1) {
      return false;
    }
  }
  return true;
}

// The emitter recurses along it.
bool HasShortChains(const Instruction& op) {
  constexpr int kLongest = 2 * kFusionLimits.max_members;
  if (!op.is(kFusion) || op.callee()->id_limit() <= kLongest) return true;
  std::vector<int> lengths(op.callee()->id_limit(), 1);
  for (const Instruction* member : op.callee()->PostOrder()) {
    int& length = lengths[member->id()];
    for (const Instruction* x : member->operands()) length = std::max(length, lengths[x->id()] + 1);
  }
  return std::ranges::max(lengths) <= kLongest;
}

struct Promise {
  Form form;  // The first that makes it.
  absl::string_view text;
  bool (*holds)(const Instruction&);
  std::optional<Role> only_in = std::nullopt;
};

constexpr Promise kPromises[] = {
    {Form::kCore, "there are only core ops",
     [](const Instruction& op) { return !op.has(kExpanded); }},
    {Form::kCore, "calls are inlined", [](const Instruction& op) { return !op.is(kCall); }},
    {Form::kCore, "shapes have no dynamic sizes and no layouts", IsPlainShape},
    {Form::kCore, "only library calls compute with complex numbers", KeepsComplexOutOfArithmetic},
    {Form::kCore, "only custom calls compute with empty arrays", KeepsEmptyArraysOutOfLoops},
    {Form::kCore, "tokens are only in the entry's signature", KeepsTokensInTheSignature},
    {Form::kCore, "a constant is one array, and has its value", HasArrayValue},
    {Form::kCore, "a bitcast-convert takes no pred, and splits or joins only whole bytes",
     CastsWholeBytes},
    {Form::kCore, "select and clamp take operands of the result's dimensions",
     HasNoScalarBesideArrays},
    {Form::kCore, "custom calls that stand for other ops are replaced", CallsNoLoweredTarget},
    {Form::kCore, "reducers and comparators are scalar elementwise code", CallsScalarCode},
    {Form::kCore, "a loop's state is one tuple of arrays", HasFlatState},

    {Form::kNormal,
     "arithmetic is in one float type, of f32 or wider; only products widen operands",
     IsNormalForCpu},

    {Form::kFused, "an op that computes an array is a fusion, a sort or a library call", IsAStep,
     Role::kSteps},
    {Form::kFused, "a sort runs along the last dimension", SortsRows, Role::kSteps},
    {Form::kFused, "a fusion is at most 1200 instructions deep", HasShortChains, Role::kSteps},
    {Form::kFused,
     "a fusion holds ops that give one element at a time, with a tuple, a scatter or a running "
     "total only as its root",
     HasElementCode, Role::kFused},
    {Form::kFused, "a fusion's results are arrays of the same dimensions", HasResultsOfOneSize,
     Role::kFused},
    {Form::kFused,
     "the arrays that a fusion updates are its first parameters, and it uses them for nothing else",
     UpdatesItsOwnParameters, Role::kFused},
};
static_assert(2 * kFusionLimits.max_members == 1200);

absl::Status Broken(const Instruction& op, Form form, absl::string_view promise) {
  constexpr absl::string_view kNames[] = {"as written", "core", "normal", "fused"};
  return op.Locate(absl::FailedPreconditionError(
      absl::StrCat("this ", Name(op.opcode()), " of ", op.shape().ToString(), " does not fit the ",
                   kNames[static_cast<int>(form)], " form, in which ", promise)));
}

Role RoleOfCallees(const Instruction& op) {
  if (op.is(kWhile) || op.is(kConditional)) return Role::kSteps;
  return op.is(kFusion) ? Role::kFused : Role::kElements;
}

}  // namespace

absl::Status VerifyForm(const Module& module, Form form) {
  if (form == Form::kAsWritten) return absl::OkStatus();
  using Use = std::pair<const Computation*, Role>;
  std::vector<Use> pending = {{module.entry(), Role::kSteps}};
  absl::flat_hash_set<Use> seen;
  while (!pending.empty()) {
    const auto [computation, role] = pending.back();
    pending.pop_back();
    for (int id = 0; id < computation->id_limit(); ++id) {
      const Instruction& op = *computation->instruction(id);
      if (op.is(kFusion) && form != Form::kFused) return Broken(op, form, "fusions are inlined");
      for (const Promise& promise : kPromises) {
        if (promise.form > form || promise.only_in.value_or(role) != role) continue;
        if (!promise.holds(op)) return Broken(op, form, promise.text);
      }
      for (const Computation* callee : op.callees()) {
        const Use use(callee, RoleOfCallees(op));
        if (seen.insert(use).second) pending.push_back(use);
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace hlojit
