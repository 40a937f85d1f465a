#include "hlojit/hlo/evaluator.h"

#include <algorithm>
#include <array>
#include <new>
#include <utility>
#include <vector>

#include "hlojit/hlo/eval/arrays.h"
#include "hlojit/hlo/eval/elementwise.h"
#include "hlojit/hlo/eval/ops.h"
#include "hlojit/hlo/float_environment.h"
#include "hlojit/hlo/status.h"

namespace hlojit {
namespace eval {
namespace {

using enum Opcode;

// The evaluator recurses into callees, and this much fits in any thread's stack.
constexpr int kMaxCallDepth = 300;

bool ComputesOnElements(const Instruction& op) {
  return op.has(kElementwise) || op.is(kIota) || op.is(kDot) || op.is(kConvolution) ||
         op.is(kReduce) || op.is(kReduceWindow) || op.is(kScatter) || op.is(kSort);
}

bool IsCore(const Instruction& op) {
  if (op.has(kExpanded)) return false;
  if (op.is(kBitcastConvert)) {
    const int from = BitWidth(op.operand(0)->type());
    const int to = BitWidth(op.type());
    return from == to || std::min(from, to) >= 8;  // A pred has one bit here.
  }
  const auto is_complex = [](const Instruction* each) { return IsComplex(each->type()); };
  return !ComputesOnElements(op) ||
         !(is_complex(&op) || std::ranges::any_of(op.operands(), is_complex));
}

Literal Elementwise(const Instruction& op, Operands operands) {
  Literal result(op.shape());
  std::array<Element, 3> elements;
  const int64_t count = op.shape().element_count();
  for (int64_t position = 0; position < count; ++position) {
    for (size_t i = 0; i < operands.size(); ++i) {
      elements[i] = Get(operands[i], operands[i].shape().rank() == 0 ? 0 : position);
    }
    result.SetBits(position, Apply(op, absl::MakeSpan(elements).first(operands.size())).bits);
  }
  return result;
}

Literal MoveData(const Instruction& op, absl::Span<Literal> operands) {
  // Where float types mix, rounding before the move is the same as rounding after it.
  for (Literal& operand : operands) {
    const ElementType type = operand.shape().type();
    if (IsFloat(type) && type != op.type()) operand = Converted(operand, op.type());
  }
  Literal& x = operands[0];
  // clang-format off
  switch (op.opcode()) {
    case kBroadcast:          return Broadcast(op, x);
    case kConcatenate:        return Concatenate(op, operands);
    case kDynamicSlice:       return DynamicSlice(op, x, operands.subspan(1));
    case kDynamicUpdateSlice: return DynamicUpdateSlice(std::move(x), operands[1], operands.subspan(2));
    case kGather:             return Gather(op, x, operands[1]);
    case kPad:                return Pad(op, x, operands[1]);
    case kReshape:            return x.Reinterpreted(op.shape());
    case kReverse:            return Reverse(op, x);
    case kSlice:              return Slice(op, x);
    case kTranspose:          return Transpose(op, x);
    default:                  HLOJIT_UNREACHABLE();
  }
  // clang-format on
}

// Values are taken by value and dropped after their last use, so that a loop can update an array
// in place.
class Evaluator {
 public:
  Evaluator(const ExternalOpHandler& handler, int64_t& trips_left, int depth = 0)
      : handler_(handler), trips_left_(trips_left), depth_(depth) {}

  absl::StatusOr<Literal> Run(const Computation& computation,
                              std::vector<Literal> arguments) const {
    std::vector<Literal> values(computation.id_limit());
    std::vector<size_t> reads(computation.id_limit());
    const auto release = [&](const Instruction* read) {
      if (++reads[read->id()] == read->uses().size() && read != computation.root()) {
        values[read->id()] = Literal();
      }
    };
    for (const Instruction* op : computation.PostOrder()) {
      Literal& value = values[op->id()];
      if (op->is(kParameter)) {
        value = std::move(arguments[op->attrs<ParameterAttrs>().number]);
      } else if (op->is(kGetTupleElement)) {  // Without a copy of the whole tuple.
        value = values[op->operand(0)->id()].elements()[op->attrs<TupleIndexAttrs>().index];
        release(op->operand(0));
      } else {
        std::vector<Literal> operands;
        operands.reserve(op->operand_count());
        for (const Instruction* operand : op->operands()) operands.push_back(values[operand->id()]);
        std::ranges::for_each(op->operands(), release);
        HLOJIT_ASSIGN_OR_RETURN(value, Run(*op, std::move(operands)));
      }
    }
    return std::move(values[computation.root()->id()]);
  }

  absl::StatusOr<Literal> Run(const Instruction& op, std::vector<Literal> operands) const {
    try {
      absl::StatusOr<Literal> result = Dispatch(op, operands);
      if (!result.ok()) return op.Locate(result.status());
      return result;
    } catch (const std::bad_alloc&) {
      return op.Locate(absl::ResourceExhaustedError(
          absl::StrCat("out of memory while evaluating ", op.shape().ToString())));
    }
  }

 private:
  absl::StatusOr<Literal> Dispatch(const Instruction& op, std::vector<Literal>& operands) const {
    if (!IsCore(op)) {
      return Unimplemented("this ", Name(op.opcode()), " must be lowered before it is evaluated");
    }
    if (op.has(kElementwise)) return Elementwise(op, operands);
    if (op.has(kMovesData)) return MoveData(op, absl::MakeSpan(operands));
    // clang-format off
    switch (op.opcode()) {
      case kBitcastConvert:  return operands[0].Reinterpreted(op.shape());
      case kCall:
      case kFusion:          return Call(*op.callee(), std::move(operands));
      case kConditional:     return Conditional(op, operands);
      case kConstant:        return Constant(op);
      case kConvolution:     return Convolution(op, operands[0], operands[1]);
      case kCustomCall:
      case kFft:             return External(op, operands);
      case kDot:             return Dot(op, operands[0], operands[1]);
      case kGetTupleElement: return operands[0].elements()[op.attrs<TupleIndexAttrs>().index];
      case kIota:            return Iota(op);
      case kOptBarrier:      return std::move(operands[0]);
      case kParameter:       return InvalidArgument("a parameter has no value by itself");
      case kReduce:          return WithCallee(Reduce, op, operands);
      case kReduceWindow:    return WithCallee(ReduceWindow, op, operands);
      case kScatter:         return WithCallee(Scatter, op, operands);
      case kSort:            return WithCallee(Sort, op, operands);
      case kTopK:            return TopK(op, operands[0]);
      case kTuple:           return Literal::Tuple(std::move(operands));
      case kWhile:           return While(op, std::move(operands[0]));
      default:               HLOJIT_UNREACHABLE();
    }
    // clang-format on
  }

  static absl::StatusOr<Literal> Constant(const Instruction& op) {
    if (op.literal() != nullptr) return *op.literal();
    return InvalidArgument("the value of this constant was left out when the module was printed",
                           "\nnote: print the module with print_large_constants, or use a proto");
  }

  absl::StatusOr<Literal> Call(const Computation& callee, std::vector<Literal> arguments) const {
    if (depth_ == kMaxCallDepth) {
      return Unimplemented("calls nested more than ", kMaxCallDepth, " deep must be inlined first");
    }
    return Evaluator(handler_, trips_left_, depth_ + 1).Run(callee, std::move(arguments));
  }

  absl::StatusOr<Literal> Conditional(const Instruction& op, Operands operands) const {
    const Element choice = Get(operands[0], 0);
    // True is the first branch, and an index that is out of range, if negative too, is the last.
    const uint64_t branch = choice.type == ElementType::kPred
                                ? 1 - choice.bits
                                : std::min<uint64_t>(choice.bits, op.callees().size() - 1);
    return Call(*op.callees()[branch], {operands[branch + 1]});
  }

  absl::StatusOr<Literal> While(const Instruction& op, Literal state) const {
    while (true) {
      HLOJIT_ASSIGN_OR_RETURN(const Literal go_on, Call(*op.callee(1), {state}));
      if (go_on.Bits(0) == 0) return state;
      if (trips_left_-- == 0) return absl::DeadlineExceededError("this loop has not ended");
      std::vector<Literal> arguments;
      arguments.push_back(std::move(state));
      HLOJIT_ASSIGN_OR_RETURN(state, Call(*op.callee(0), std::move(arguments)));
    }
  }

  absl::StatusOr<Literal> WithCallee(decltype(&Reduce) apply, const Instruction& op,
                                     Operands operands) const {
    ElementFunction callee(*op.callee(), [&](std::vector<Literal> arguments) {
      return Call(*op.callee(), std::move(arguments));
    });
    Literal result = apply(op, operands, callee);
    HLOJIT_RETURN_IF_ERROR(callee.status());
    return result;
  }

  absl::StatusOr<Literal> External(const Instruction& op, Operands operands) const {
    if (!handler_) return Unimplemented("the evaluator has no handler for ", Name(op.opcode()));
    HLOJIT_ASSIGN_OR_RETURN(Literal result, handler_(op, operands));
    if (result.shape() == op.shape()) return result;
    return InvalidArgument("the handler gave ", result.shape().ToString(), " instead of ",
                           op.shape().ToString());
  }

  const ExternalOpHandler& handler_;
  int64_t& trips_left_;
  const int depth_;
};

absl::Status CheckValues(absl::string_view taker, InstructionSpan slots, Operands values) {
  if (values.size() != slots.size()) {
    return InvalidArgument(taker, " takes ", slots.size(), " values, but is given ", values.size());
  }
  for (size_t i = 0; i < slots.size(); ++i) {
    if (values[i].shape() == slots[i]->shape()) continue;
    return InvalidArgument("value ", i, " for ", taker, " must be ", slots[i]->shape().ToString(),
                           ", but is ", values[i].shape().ToString());
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace eval

absl::StatusOr<Literal> Evaluate(const Computation& computation,
                                 absl::Span<const Literal> arguments,
                                 const ExternalOpHandler& handler, int64_t max_trips) {
  HLOJIT_RETURN_IF_ERROR(
      eval::CheckValues(computation.name(), computation.parameters(), arguments));
  const DefaultFloatEnvironment environment;
  return eval::Evaluator(handler, max_trips).Run(computation, {arguments.begin(), arguments.end()});
}

absl::StatusOr<Literal> Evaluate(const Instruction& instruction, absl::Span<const Literal> operands,
                                 const ExternalOpHandler& handler) {
  HLOJIT_RETURN_IF_ERROR(
      eval::CheckValues(Name(instruction.opcode()), instruction.operands(), operands));
  const DefaultFloatEnvironment environment;
  int64_t trips_left = INT64_MAX;
  return eval::Evaluator(handler, trips_left).Run(instruction, {operands.begin(), operands.end()});
}

}  // namespace hlojit
