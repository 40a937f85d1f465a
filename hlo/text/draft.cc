#include "hlojit/hlo/text/draft.h"

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "hlojit/hlo/rules/rules.h"
#include "hlojit/hlo/shape_rules.h"
#include "hlojit/hlo/status.h"
#include "hlojit/hlo/suggest.h"
#include "hlojit/hlo/text/scanner.h"

namespace hlojit::text {
namespace {

constexpr int kMaxTupleDepth = 64;
// Inferred shapes can double with each instruction.
constexpr int64_t kMaxTupleMembers = 1 << 20;

// In the order of Direction.
constexpr absl::string_view kOldComparisons[] = {"equal-to",     "not-equal-to",
                                                 "less-than",    "less-than-or-equal-to",
                                                 "greater-than", "greater-than-or-equal-to"};
constexpr std::pair<absl::string_view, Opcode> kOldOpcodes[] = {
    {"cross-replica-sum", Opcode::kAllReduce},
    {"generate-token", Opcode::kAfterAll},
    {"tuple-select", Opcode::kSelect}};
constexpr std::pair<absl::string_view, Opcode> kAsyncSuffixes[] = {
    {"-start", Opcode::kAsyncStart},
    {"-update", Opcode::kAsyncUpdate},
    {"-done", Opcode::kAsyncDone}};
// Names in JAX, NumPy and StableHLO for which the nearest spelling would be the wrong suggestion.
constexpr std::pair<absl::string_view, Opcode> kNamesElsewhere[] = {
    {"broadcast_in_dim", Opcode::kBroadcast},
    {"conv", Opcode::kConvolution},
    {"cos", Opcode::kCos},
    {"sin", Opcode::kSin},
    {"dot_general", Opcode::kDot},
    {"expm1", Opcode::kExpm1},
    {"log1p", Opcode::kLog1p},
    {"matmul", Opcode::kDot},
    {"mul", Opcode::kMultiply},
    {"sigmoid", Opcode::kLogistic},
    {"where", Opcode::kSelect}};
constexpr absl::string_view kUnsupportedOpcodes[] = {
    "collective-reduce", "infeed",     "outfeed", "ragged-all-to-all", "ragged-dot", "recv",
    "recv-done",         "scaled-dot", "send",    "send-done",         "shuffle"};

Draft DraftOf(Opcode opcode) { return {.opcode = opcode, .attrs = DefaultAttrs(opcode)}; }

absl::Status CheckTupleLimits(const Shape& shape, int depth, int64_t& members) {
  if (depth > kMaxTupleDepth) {
    return InvalidArgument("tuples are nested more than ", kMaxTupleDepth, " deep");
  }
  if (++members > kMaxTupleMembers) {
    return InvalidArgument("a tuple has more than ", kMaxTupleMembers, " members");
  }
  for (const Shape& element : shape.elements()) {
    HLOJIT_RETURN_IF_ERROR(CheckTupleLimits(element, depth + 1, members));
  }
  return absl::OkStatus();
}

// Adds the extra instructions that an older spelling needs. Unlike a Builder, it takes operands
// that are not verified yet.
struct Adder {
  Computation& computation;
  const Draft& draft;

  Instruction* operator()(Opcode opcode, Shape shape, InstructionSpan operands, Attrs attrs = {},
                          ComputationSpan callees = {}) const {
    Instruction* added =
        computation.Add(opcode, std::move(shape), operands, std::move(attrs), callees);
    added->set_origin(draft.origin);
    return added;
  }
};

// Before 2019 the start indices were one vector.
void SplitIndexVector(Draft& draft, const Adder& add) {
  const size_t position = draft.opcode == Opcode::kDynamicSlice ? 1 : 2;
  if (draft.operands.size() != position + 1) return;
  Instruction* starts = draft.operands.back();
  const int64_t rank = draft.operands[0]->shape().rank();
  if (starts->dims() != DimVector{rank}) return;
  draft.operands.pop_back();
  for (int64_t d = 0; d < rank; ++d) {
    Instruction* start =
        add(Opcode::kSlice, Shape(starts->type(), {1}), {starts}, SliceAttrs{{{d, d + 1}}});
    draft.operands.push_back(add(Opcode::kReshape, Shape(starts->type()), {start}));
  }
}

Computation* AscendingByFirstOperand(const Draft& sort, Module& module) {
  Computation* less = module.AddComputation("ascending");
  const Adder add{*less, sort};
  for (int64_t i = 0; i < 2 * std::ssize(sort.operands); ++i) {
    add(Opcode::kParameter, Shape(sort.operands[i / 2]->type()), {}, ParameterAttrs{i});
  }
  const CompareType order =
      IsFloat(sort.operands[0]->type()) ? CompareType::kTotalOrder : CompareType::kDefault;
  less->set_root(add(Opcode::kCompare, Shape(ElementType::kPred), less->parameters().first(2),
                     CompareAttrs{Direction::kLt, order}));
  return less;
}

Instruction* SelectLeaves(const Adder& add, Instruction* pred, Instruction* a, Instruction* b) {
  const Shape& shape = a->shape();
  if (!shape.is_tuple()) return add(Opcode::kSelect, shape, {pred, a, b});
  std::vector<Instruction*> members;
  for (const Shape& element : shape.elements()) {
    const TupleIndexAttrs index{std::ssize(members)};
    Instruction* of_a = add(Opcode::kGetTupleElement, element, {a}, index);
    Instruction* of_b = add(Opcode::kGetTupleElement, element, {b}, index);
    members.push_back(SelectLeaves(add, pred, of_a, of_b));
  }
  return add(Opcode::kTuple, shape, members);
}

absl::StatusOr<Instruction*> AddTupleSelect(const Draft& draft, const Adder& add) {
  const std::vector<Instruction*>& operands = draft.operands;
  if (operands.size() != 3 || operands[0]->shape() != Shape(ElementType::kPred) ||
      operands[1]->shape() != operands[2]->shape() ||
      (draft.shape && *draft.shape != operands[1]->shape())) {
    return InvalidArgument("tuple-select takes a pred[] and two tuples of the result's shape");
  }
  return SelectLeaves(add, operands[0], operands[1], operands[2]);
}

// Turns `draft` into an async-start of a computation that holds the op that it described.
absl::Status WrapInComputation(Draft& draft, Module& module) {
  if (!draft.shape || draft.shape->elements().size() < 2) {
    return InvalidArgument(Name(draft.opcode),
                           "-start needs a shape ((operands), result, context)");
  }
  Draft start = {.opcode = Opcode::kAsyncStart,
                 .shape = draft.shape,
                 .operands = draft.operands,
                 .callees = {module.AddComputation("async_wrapped")},
                 .origin = draft.origin};
  Computation& wrapped = *start.callees[0];
  for (Instruction*& operand : draft.operands) {
    operand = Adder{wrapped, draft}(Opcode::kParameter, operand->shape(), {},
                                    ParameterAttrs{wrapped.id_limit()});
  }
  draft.shape = start.shape->elements()[1];
  draft.starts_async = false;
  HLOJIT_ASSIGN_OR_RETURN(Instruction * root,
                          AddDraft(std::exchange(draft, std::move(start)), wrapped));
  wrapped.set_root(root);
  return absl::OkStatus();
}

// A reduction of one array may have a reducer that returns a tuple of one. Gives it one that
// returns the element, and says whether the op's own result is such a tuple too.
bool UnwrapReducer(Draft& draft, Module& module) {
  const bool reduces = draft.opcode == Opcode::kReduce || draft.opcode == Opcode::kReduceWindow;
  const bool scatters =
      draft.opcode == Opcode::kScatter || draft.opcode == Opcode::kSelectAndScatter;
  Computation* reducer = draft.callees.empty() ? nullptr : draft.callees.back();
  if (!(reduces || scatters) || reducer == nullptr || reducer->root() == nullptr ||
      reducer->root()->shape().elements().size() != 1) {
    return false;
  }
  Computation* unwrapped = draft.callees.back() = module.AddComputation(reducer->name());
  const Adder add{*unwrapped, draft};
  for (const Instruction* parameter : reducer->parameters()) unwrapped->AddClone(*parameter, {});
  const Shape& tuple = reducer->root()->shape();
  Instruction* call = add(Opcode::kCall, tuple, unwrapped->parameters(), {}, {reducer});
  unwrapped->set_root(
      add(Opcode::kGetTupleElement, tuple.elements()[0], {call}, TupleIndexAttrs{0}));
  if (!draft.shape) return reduces;
  if (draft.shape->elements().size() != 1) return false;
  draft.shape = Shape(draft.shape->elements()[0]);
  return true;
}

absl::string_view Hint(const Draft& draft, absl::string_view key) {
  const std::string* value = FindOpaqueAttr(draft.opaque_attrs, key);
  return value != nullptr ? absl::string_view(*value) : "";
}

// Of a reshape that splits a dynamic dimension, this says which part is dynamic.
void ApplyInferredDimension(Draft& draft) {
  int64_t d = 0;
  if (draft.opcode == Opcode::kReshape && absl::SimpleAtoi(Hint(draft, "inferred_dimension"), &d) &&
      draft.shape && d >= 0 && d < draft.shape->rank() && !draft.shape->has_dynamic_dims() &&
      !draft.operands.empty() && draft.operands[0]->shape().has_dynamic_dims()) {
    draft.shape->set_dynamic(d, true);
  }
}

// `mode` repeats what two other attributes say, and it is those that are followed.
absl::Status CheckGroupMode(const Draft& draft) {
  const auto* attrs = std::get_if<CollectiveAttrs>(&draft.attrs);
  const absl::string_view mode = Hint(draft, "mode");
  if (attrs == nullptr || mode.empty()) return absl::OkStatus();
  const absl::string_view implied = attrs->use_global_device_ids ? "flattened_id"
                                    : attrs->channel_id > 0      ? "cross_replica_and_partition"
                                                                 : "cross_replica";
  if (mode == implied) return absl::OkStatus();
  return InvalidArgument("the mode is ", Quoted(mode),
                         ", but channel_id and use_global_device_ids make it ", implied);
}

absl::Status InferMissingShape(Instruction& instruction) {
  if (NeedsDeclaredShape(instruction.opcode())) {
    return InvalidArgument(Name(instruction.opcode()), " needs its result's shape before it");
  }
  HLOJIT_ASSIGN_OR_RETURN(Shape shape, InferShape(instruction));
  HLOJIT_RETURN_IF_ERROR(CheckLimits(shape));
  instruction.set_shape(std::move(shape));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Draft> DraftNamed(absl::string_view name) {
  if (const std::optional<Opcode> opcode = OpcodeNamed(name)) return DraftOf(*opcode);
  for (size_t i = 0; i < std::size(kOldComparisons); ++i) {
    if (name != kOldComparisons[i]) continue;
    return Draft{.opcode = Opcode::kCompare,
                 .attrs = CompareAttrs{static_cast<Direction>(i)},
                 .has_direction = true};
  }
  for (const auto& [old_name, opcode] : kOldOpcodes) {
    if (name != old_name) continue;
    Draft draft = DraftOf(opcode);
    draft.selects_tuple = opcode == Opcode::kSelect;
    return draft;
  }
  for (const auto& [suffix, step] : kAsyncSuffixes) {
    absl::string_view stem = name;
    const auto wrapped = absl::ConsumeSuffix(&stem, suffix) ? OpcodeNamed(stem) : std::nullopt;
    if (!wrapped || Arity(*wrapped) == 0) continue;
    Draft draft = DraftOf(step == Opcode::kAsyncStart ? *wrapped : step);
    draft.starts_async = step == Opcode::kAsyncStart;
    return draft;
  }
  if (std::ranges::count(kUnsupportedOpcodes, name) > 0) {
    return Unimplemented("the op ", name, " is not supported");
  }
  for (const auto& [other_name, opcode] : kNamesElsewhere) {
    if (name != other_name) continue;
    return InvalidArgument("unknown opcode ", Quoted(name), "\nnote: HLO calls it ", Name(opcode));
  }
  std::vector<absl::string_view> names;
  for (Opcode opcode : kAllOpcodes) names.push_back(Name(opcode));
  return InvalidArgument("unknown opcode ", Quoted(name), DidYouMean(name, names));
}

absl::StatusOr<Instruction*> AddDraft(Draft draft, Computation& computation) {
  if (draft.shape) HLOJIT_RETURN_IF_ERROR(CheckLimits(*draft.shape));
  if (draft.starts_async) HLOJIT_RETURN_IF_ERROR(WrapInComputation(draft, computation.parent()));
  const Adder add{computation, draft};
  if (draft.selects_tuple) return AddTupleSelect(draft, add);
  if (draft.opcode == Opcode::kDynamicSlice || draft.opcode == Opcode::kDynamicUpdateSlice) {
    SplitIndexVector(draft, add);
  }
  if (draft.opcode == Opcode::kSort && draft.callees.empty() && !draft.operands.empty()) {
    draft.callees = {AscendingByFirstOperand(draft, computation.parent())};
  }
  HLOJIT_RETURN_IF_ERROR(CheckGroupMode(draft));
  ApplyInferredDimension(draft);
  const bool gives_tuple = UnwrapReducer(draft, computation.parent());
  Instruction* added = add(draft.opcode, draft.shape.value_or(Shape()), draft.operands,
                           std::move(draft.attrs), draft.callees);
  added->set_opaque_attrs(std::move(draft.opaque_attrs));
  if (!draft.shape) HLOJIT_RETURN_IF_ERROR(InferMissingShape(*added));
  return gives_tuple ? add(Opcode::kTuple, Shape::Tuple({added->shape()}), {added}) : added;
}

absl::Status CheckLimits(const Shape& shape) {
  int64_t members = 0;
  HLOJIT_RETURN_IF_ERROR(CheckTupleLimits(shape, 0, members));
  return rules::CheckShape(shape);
}

absl::Status SetLayout(Shape& shape, DimSpan minor_to_major) {
  if (!std::ranges::is_permutation(minor_to_major, Sequence(shape.rank()))) {
    return InvalidArgument("the layout {", absl::StrJoin(minor_to_major, ","), "} of ",
                           shape.ToString(), " has to list each of its ", shape.rank(),
                           " dimensions once");
  }
  if (!std::ranges::is_sorted(minor_to_major, std::greater())) {
    shape.set_layout({minor_to_major.begin(), minor_to_major.end()});
  }
  return absl::OkStatus();
}

}  // namespace hlojit::text
