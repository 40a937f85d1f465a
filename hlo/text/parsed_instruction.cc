#include "hlojit/hlo/text/parsed_instruction.h"

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "hlojit/hlo/rules/infer_shape.h"
#include "hlojit/hlo/rules/rules.h"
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

ParsedInstruction WithOpcode(Opcode opcode) {
  return {.opcode = opcode, .attrs = DefaultAttrs(opcode)};
}

absl::Status CheckTupleLimits(const Shape& shape, int depth, int64_t& members) {
  HLOJIT_RETURN_IF_ERROR(CheckTupleDepth(depth));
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
  const ParsedInstruction& parsed;

  Instruction* operator()(Opcode opcode, Shape shape, InstructionSpan operands, Attrs attrs = {},
                          ComputationSpan callees = {}) const {
    Instruction* added =
        computation.Add(opcode, std::move(shape), operands, std::move(attrs), callees);
    added->set_origin(parsed.origin);
    return added;
  }
};

// Before 2019 the start indices were one vector.
void SplitIndexVector(ParsedInstruction& parsed, const Adder& add) {
  const size_t position = parsed.opcode == Opcode::kDynamicSlice ? 1 : 2;
  if (parsed.operands.size() != position + 1) return;
  Instruction* starts = parsed.operands.back();
  const int64_t rank = parsed.operands[0]->shape().rank();
  if (starts->dims() != DimVector{rank}) return;
  parsed.operands.pop_back();
  for (int64_t d = 0; d < rank; ++d) {
    Instruction* start =
        add(Opcode::kSlice, Shape(starts->type(), {1}), {starts}, SliceAttrs{{{d, d + 1}}});
    parsed.operands.push_back(add(Opcode::kReshape, Shape(starts->type()), {start}));
  }
}

Computation* AscendingByFirstOperand(const ParsedInstruction& sort, Module& module) {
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

absl::StatusOr<Instruction*> AddTupleSelect(const ParsedInstruction& parsed, const Adder& add) {
  const std::vector<Instruction*>& operands = parsed.operands;
  if (operands.size() != 3 || operands[0]->shape() != Shape(ElementType::kPred) ||
      operands[1]->shape() != operands[2]->shape() ||
      (parsed.shape && *parsed.shape != operands[1]->shape())) {
    return InvalidArgument("tuple-select takes a pred[] and two tuples of the result's shape");
  }
  return SelectLeaves(add, operands[0], operands[1], operands[2]);
}

// Turns `parsed` into an async-start of a computation that holds the op that it described.
absl::Status WrapInComputation(ParsedInstruction& parsed, Module& module) {
  if (!parsed.shape || parsed.shape->elements().size() < 2) {
    return InvalidArgument(Name(parsed.opcode),
                           "-start needs a shape ((operands), result, context)");
  }
  ParsedInstruction start = {.opcode = Opcode::kAsyncStart,
                             .shape = parsed.shape,
                             .operands = parsed.operands,
                             .callees = {module.AddComputation("async_wrapped")},
                             .origin = parsed.origin};
  Computation& wrapped = *start.callees[0];
  for (Instruction*& operand : parsed.operands) {
    operand = Adder{wrapped, parsed}(Opcode::kParameter, operand->shape(), {},
                                     ParameterAttrs{wrapped.id_limit()});
  }
  parsed.shape = start.shape->elements()[1];
  parsed.starts_async = false;
  HLOJIT_ASSIGN_OR_RETURN(Instruction * root,
                          AddParsedInstruction(std::exchange(parsed, std::move(start)), wrapped));
  wrapped.set_root(root);
  return absl::OkStatus();
}

// A reduction of one array may have a reducer that returns a tuple of one. Gives it one that
// returns the element, and says whether the op's own result is such a tuple too.
bool UnwrapReducer(ParsedInstruction& parsed, Module& module) {
  const bool reduces = parsed.opcode == Opcode::kReduce || parsed.opcode == Opcode::kReduceWindow;
  const bool scatters =
      parsed.opcode == Opcode::kScatter || parsed.opcode == Opcode::kSelectAndScatter;
  Computation* reducer = parsed.callees.empty() ? nullptr : parsed.callees.back();
  if (!(reduces || scatters) || reducer == nullptr || reducer->root() == nullptr ||
      reducer->root()->shape().elements().size() != 1) {
    return false;
  }
  Computation* unwrapped = parsed.callees.back() = module.AddComputation(reducer->name());
  const Adder add{*unwrapped, parsed};
  for (const Instruction* parameter : reducer->parameters()) unwrapped->AddClone(*parameter, {});
  const Shape& tuple = reducer->root()->shape();
  Instruction* call = add(Opcode::kCall, tuple, unwrapped->parameters(), {}, {reducer});
  unwrapped->set_root(
      add(Opcode::kGetTupleElement, tuple.elements()[0], {call}, TupleIndexAttrs{0}));
  if (!parsed.shape) return reduces;
  if (parsed.shape->elements().size() != 1) return false;
  parsed.shape = Shape(parsed.shape->elements()[0]);
  return true;
}

absl::string_view Hint(const ParsedInstruction& parsed, absl::string_view key) {
  const std::string* value = FindOpaqueAttr(parsed.opaque_attrs, key);
  return value != nullptr ? absl::string_view(*value) : "";
}

// Of a reshape that splits a dynamic dimension, this says which part is dynamic.
void ApplyInferredDimension(ParsedInstruction& parsed) {
  int64_t d = 0;
  if (parsed.opcode == Opcode::kReshape &&
      absl::SimpleAtoi(Hint(parsed, "inferred_dimension"), &d) && parsed.shape && d >= 0 &&
      d < parsed.shape->rank() && !parsed.shape->has_dynamic_dims() && !parsed.operands.empty() &&
      parsed.operands[0]->shape().has_dynamic_dims()) {
    parsed.shape->set_dynamic(d, true);
  }
}

// `mode` repeats what two other attributes say, and it is those that are followed.
absl::Status CheckGroupMode(const ParsedInstruction& parsed) {
  const auto* attrs = std::get_if<CollectiveAttrs>(&parsed.attrs);
  const absl::string_view mode = Hint(parsed, "mode");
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

absl::StatusOr<ParsedInstruction> ParsedInstructionNamed(absl::string_view name) {
  if (const std::optional<Opcode> opcode = OpcodeNamed(name)) return WithOpcode(*opcode);
  for (size_t i = 0; i < std::size(kOldComparisons); ++i) {
    if (name != kOldComparisons[i]) continue;
    return ParsedInstruction{.opcode = Opcode::kCompare,
                             .attrs = CompareAttrs{static_cast<Direction>(i)},
                             .has_direction = true};
  }
  for (const auto& [old_name, opcode] : kOldOpcodes) {
    if (name != old_name) continue;
    ParsedInstruction parsed = WithOpcode(opcode);
    parsed.selects_tuple = opcode == Opcode::kSelect;
    return parsed;
  }
  for (const auto& [suffix, step] : kAsyncSuffixes) {
    absl::string_view stem = name;
    const auto wrapped = absl::ConsumeSuffix(&stem, suffix) ? OpcodeNamed(stem) : std::nullopt;
    if (!wrapped || Arity(*wrapped) == 0) continue;
    ParsedInstruction parsed = WithOpcode(step == Opcode::kAsyncStart ? *wrapped : step);
    parsed.starts_async = step == Opcode::kAsyncStart;
    return parsed;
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

absl::StatusOr<Instruction*> AddParsedInstruction(ParsedInstruction parsed,
                                                  Computation& computation) {
  if (parsed.shape) HLOJIT_RETURN_IF_ERROR(CheckLimits(*parsed.shape));
  if (parsed.starts_async) HLOJIT_RETURN_IF_ERROR(WrapInComputation(parsed, computation.parent()));
  const Adder add{computation, parsed};
  if (parsed.selects_tuple) return AddTupleSelect(parsed, add);
  if (parsed.opcode == Opcode::kDynamicSlice || parsed.opcode == Opcode::kDynamicUpdateSlice) {
    SplitIndexVector(parsed, add);
  }
  if (parsed.opcode == Opcode::kSort && parsed.callees.empty() && !parsed.operands.empty()) {
    parsed.callees = {AscendingByFirstOperand(parsed, computation.parent())};
  }
  HLOJIT_RETURN_IF_ERROR(CheckGroupMode(parsed));
  ApplyInferredDimension(parsed);
  const bool gives_tuple = UnwrapReducer(parsed, computation.parent());
  Instruction* added = add(parsed.opcode, parsed.shape.value_or(Shape()), parsed.operands,
                           std::move(parsed.attrs), parsed.callees);
  added->set_opaque_attrs(std::move(parsed.opaque_attrs));
  if (!parsed.shape) HLOJIT_RETURN_IF_ERROR(InferMissingShape(*added));
  return gives_tuple ? add(Opcode::kTuple, Shape::Tuple({added->shape()}), {added}) : added;
}

absl::Status CheckTupleDepth(int depth) {
  if (depth <= kMaxTupleDepth) return absl::OkStatus();
  return InvalidArgument("tuples are nested more than ", kMaxTupleDepth, " deep");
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
