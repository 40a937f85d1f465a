// Blame flows back from a result along the edges of the graph. Each op keeps a part, and passes the
// rest to its operands in proportion to the error that each brings.
//
// The part that it keeps is its local error against its operands' error. The local error is what it
// would get wrong even if its operands were as good as their types allow: its own rounding, and
// their last rounding, magnified. Take
//
//   variance = mean(x * x) - mean(x) ** 2     errors of 3 roundings in, and 1e6 out
//   y = tanh(x / sqrt(variance) - 1)          1e6 in, and 1e7 out
//
// The first line would make 3e5 roundings of one, against the 3 that come in, so it keeps nearly
// all that reaches it. The second would make 10 of one, against 1e6, so it passes nearly all on.
#include "hlojit/tools/lab/diagnosis/error_flow.h"

#include <algorithm>
#include <bitset>
#include <cmath>

#include "hlojit/hlo/analysis/aliases.h"
#include "hlojit/hlo/analysis/exactness.h"
#include "hlojit/hlo/analysis/reducers.h"
#include "hlojit/tools/lab/retype.h"
#include "hlojit/tools/lab/wide/ops.h"

namespace hlojit {
namespace {

using enum Opcode;

// Samples vary, and so do the errors of sums, but not by so much.
constexpr double kUnexplainedGrowth = 16;

// Its results are among its operands' values, but for the sign.
bool IsExact(const Instruction& op) {
  if (op.is(kReduce) || op.is(kReduceWindow) || op.is(kScatter)) return !Rounds(*op.callee());
  if (op.is(kConvert)) return HoldsExactly(op.operand(0)->type(), op.type());
  return op.has(kMovesData) || op.is(kMaximum) || op.is(kMinimum) || op.is(kSelect) ||
         op.is(kClamp) || op.is(kAbs) || op.is(kNegate) || op.is(kSort) || op.is(kTopK) ||
         op.is(kParameter) || op.is(kConstant);
}

// No element's relative error can grow by much.
bool IsWellConditioned(const Instruction& op) {
  return IsExact(op) || op.is(kMultiply) || op.is(kDivide) || op.is(kSqrt) || op.is(kRsqrt) ||
         op.is(kCbrt) || op.is(kConvert) || op.is(kReducePrecision);
}

// Absolute errors add up in it. In products and functions, relative ones do.
bool IsAdditive(const Instruction& op) {
  return IsExact(op) || op.is(kAdd) || op.is(kSubtract) || !op.callees().empty();
}

// The operands that array number `array` of an op is made from, counting arrays.
bool Feeds(const Instruction& op, int operand, int array, int arrays) {
  return op.callees().empty() || operand == array || operand == op.operand_count() - arrays + array;
}

double CancellationIn(const ErrorFlow::Node& node, const std::vector<ErrorFlow::Node>& nodes) {
  const Instruction& op = *node.op;
  if (node.inputs.empty() || node.magnitude == 0) return 1;
  const double first = nodes[node.inputs.front().node].magnitude;
  const double last = nodes[node.inputs.back().node].magnitude;
  double terms = 0;
  if (op.is(kAdd) || op.is(kSubtract)) {
    terms = first + last;
  } else if (op.is(kReduce) && IsFloatSum(op)) {
    terms = first * Product(Pick(op.operand(0)->dims(), op.attrs<DimsAttrs>().dims));
  } else if (op.is(kDot) && node.inputs.size() == 2) {
    terms =
        first * last * Product(Pick(op.operand(0)->dims(), op.attrs<DotAttrs>().lhs_contracting));
  }
  return std::max(1.0, terms / node.magnitude);
}

}  // namespace

ErrorFlow::ErrorFlow(const Module& module, const WatchedShadow& shadow) : shadow_(shadow) {
  Link(*module.entry(), {});
  SetLevels();
  for (Node& node : nodes_) {
    WeighInputs(node);
    ShareBlame(node);
  }
  FindRareCancellations();
  FindCarried();
}

int ErrorFlow::NodeOf(const Instruction& op, int array) const {
  const auto found = arrays_.find(&op);
  return found != arrays_.end() ? found->second[array] : kNone;
}

// ---- The graph

int ErrorFlow::AddNode(const Instruction& op, const Tally* tally) {
  nodes_.push_back({&op, tally});
  return static_cast<int>(nodes_.size()) - 1;
}

void ErrorFlow::AddInput(int node, int input, const Shape& shape, const Computation& computation) {
  if (input == kNone || !HasInexact(shape)) return;
  nodes_[node].inputs.push_back({input, shape.element_count() * shadow_.RunsOf(computation)});
}

ErrorFlow::Arrays ErrorFlow::LinkLoop(const Instruction& loop) {
  const Arrays initial = arrays_[loop.operand(0)];
  const std::vector<Shape>& shapes = loop.shape().elements();
  const auto varies = [&](int i) { return HasInexact(shapes[i]) && !IsInvariant(loop, i); };
  Arrays heads = initial;
  for (int i = 0; i < std::ssize(heads); ++i) {
    if (varies(i)) heads[i] = loop_heads_.emplace_back(AddNode(loop, nullptr));
  }
  const Arrays next = Link(*loop.callee(0), heads);
  for (int i = 0; i < std::ssize(heads); ++i) {
    if (!varies(i)) continue;
    AddInput(heads[i], initial[i], shapes[i], loop.parent());
    AddInput(heads[i], next[i], shapes[i], *loop.callee(0));
  }
  Link(*loop.callee(1), heads);
  return heads;
}

ErrorFlow::Arrays ErrorFlow::LinkBranches(const Instruction& conditional) {
  std::vector<Arrays> branches;
  for (int i = 1; i < conditional.operand_count(); ++i) {
    branches.push_back(Link(*conditional.callee(i - 1), Arrays(arrays_[conditional.operand(i)])));
  }
  Arrays results;
  for (const Shape& shape : conditional.shape().Leaves()) {
    const size_t array = results.size();
    results.push_back(HasInexact(shape) ? AddNode(conditional, nullptr) : kNone);
    for (int i = 0; i < std::ssize(branches) && results.back() != kNone; ++i) {
      AddInput(results.back(), branches[i][array], shape, *conditional.callee(i));
    }
  }
  return results;
}

ErrorFlow::Arrays ErrorFlow::LinkOp(const Instruction& op) {
  Arrays operands;
  for (const Instruction* operand : op.operands()) {
    operands.insert(operands.end(), arrays_[operand].begin(), arrays_[operand].end());
  }
  if (op.is(kTuple) || op.is(kOptBarrier)) return operands;
  Arrays results(op.shape().is_tuple() ? op.shape().Leaves().size() : 1, kNone);
  if (!HasInexact(op.shape()) && !IsDecision(op)) return results;
  const bool is_view = op.has(kMovesData) || wide::PairsComplexParts(op);
  if (is_view && operands.size() == 1 && shadow_.Find(op, 0) == nullptr) return operands;
  const std::vector<Shape> shapes = TupleOfShapes(op.operands()).Leaves();
  const auto count = static_cast<int>(results.size());
  for (int i = 0; i < count; ++i) {
    const Tally* tally = shadow_.Find(op, i);
    if (tally == nullptr && (operands.empty() || op.shape().is_tuple())) continue;
    results[i] = AddNode(op, tally);
    for (int k = 0; k < std::ssize(operands) && wide::CanFollow(op); ++k) {
      if (Feeds(op, k, i, count)) AddInput(results[i], operands[k], shapes[k], op.parent());
    }
  }
  return results;
}

ErrorFlow::Arrays ErrorFlow::Link(const Computation& computation, const Arrays& parameter) {
  for (const Instruction* op : computation.PostOrder()) {
    Arrays arrays;
    if (op->is(kParameter) && &computation != computation.parent().entry()) {
      arrays = parameter;
    } else if (op->is(kGetTupleElement)) {
      const auto first = arrays_[op->operand(0)].begin() +
                         op->operand(0)->shape().LeavesBefore(op->attrs<TupleIndexAttrs>().index);
      arrays.assign(first, first + std::ssize(op->shape().Leaves()));
    } else {
      arrays = op->is(kWhile)         ? LinkLoop(*op)
               : op->is(kConditional) ? LinkBranches(*op)
                                      : LinkOp(*op);
    }
    arrays_[op] = std::move(arrays);
  }
  return arrays_[computation.root()];
}

// ---- What each node keeps

void ErrorFlow::SetLevels() {
  for (Node& node : nodes_) {
    if (node.tally == nullptr || node.tally->seen.elements == 0) continue;
    const Statistics& seen = node.tally->seen;
    node.distance = (seen.distance + seen.spoiled) / seen.elements;
    node.magnitude = seen.magnitude / seen.elements;
    node.error = seen.RobustError();
    node.unit = std::ldexp(1, -node.tally->format.mantissa_bits - 2);
    node.is_sampled = node.tally->is_sampled;
  }
  // Where arrays meet, the worst of them speaks for all.
  for (bool changed = true; std::exchange(changed, false);) {
    for (Node& node : nodes_) {
      for (const Input& input : node.inputs) {
        const Node& x = nodes_[input.node];
        if (node.tally != nullptr ||
            !(std::pair(x.distance, x.magnitude) > std::pair(node.distance, node.magnitude))) {
          continue;
        }
        std::tie(node.distance, node.magnitude, node.error, node.unit, node.is_sampled) =
            std::tie(x.distance, x.magnitude, x.error, x.unit, x.is_sampled);
        changed = true;
      }
    }
  }
}

void ErrorFlow::WeighInputs(Node& node) const {
  const bool is_additive = node.tally == nullptr || IsAdditive(*node.op);
  for (Input& input : node.inputs) {
    const Node& x = nodes_[input.node];
    input.weight = is_additive ? x.distance * input.count : x.error;
  }
  // What a select does not pick may be as wrong as it likes.
  if (node.op->is(kSelect) && node.inputs.size() == 2 && node.tally != nullptr &&
      node.tally->seen.distance > 0) {
    const Statistics& seen = node.tally->seen;
    node.inputs[0].weight = seen.chosen_distance;
    node.inputs[1].weight = std::max(seen.distance - seen.chosen_distance, 0.0);
  }
  // A state that shrinks, as a solver's residual does, has its largest absolute error at the start.
  if (node.op->is(kWhile) && node.inputs.size() == 2) {
    Input &initial = node.inputs[0], &next = node.inputs[1];
    const double by_relative_errors = next.weight * (nodes_[initial.node].error * initial.count) /
                                      (nodes_[next.node].error * next.count);
    initial.weight = std::fmin(initial.weight, by_relative_errors);
  }
  double total = 0;
  for (const Input& input : node.inputs) total += input.weight;
  for (Input& input : node.inputs) {
    input.weight = total > 0 && std::isfinite(total) ? input.weight / total : 0;
  }
}

void ErrorFlow::ShareBlame(Node& node) const {
  const Instruction& op = *node.op;
  double incoming = 0;
  bool passes_on = false, has_sampled_input = false;
  node.operand_unit = node.unit;
  for (const Input& input : node.inputs) {
    const Node& x = nodes_[input.node];
    incoming += x.error * (IsAdditive(op) ? input.weight : 1);
    passes_on |= input.weight > 0;
    has_sampled_input |= x.is_sampled;
    node.operand_unit = std::max(node.operand_unit, x.unit);
  }
  node.kept = passes_on ? 0 : 1;
  if (node.tally == nullptr || node.error == 0) return;

  node.cancellation = CancellationIn(node, nodes_);
  if (IsExact(op) && !node.tally->is_rounded) {
    node.unit = node.operand_unit;
  } else {
    node.rounding = std::min(node.unit, node.error);
    // Of a chain of ops whose values are all out of range, the first is to blame.
    node.out_of_range =
        std::clamp(node.tally->seen.RangeError() - incoming, 0.0, node.error - node.rounding);
    const double rest = std::max(node.error - node.rounding - node.out_of_range, 0.0);
    if (rest > incoming && (!IsWellConditioned(op) || incoming == 0)) {
      node.magnified = (rest - incoming) * std::min(1.0, node.operand_unit / incoming);
    }
    const bool has_grown =
        rest > kUnexplainedGrowth * std::max({incoming, node.unit, node.out_of_range});
    node.inherited = has_grown && IsWellConditioned(op) ? rest : std::min(incoming, rest);
    node.has_rare_errors = node.inherited > incoming;
    if (passes_on) node.kept = node.local_error() / (node.local_error() + node.inherited);
  }
  node.is_unexplained =
      has_sampled_input && !op.has(kElementwise) &&
      node.error > kUnexplainedGrowth * (node.unit + incoming) * node.cancellation;
}

// In 1 / (a - b), one element that cancels can spoil the quotient, and yet hardly show in the means
// of the difference. Its smallest element then tells how much it magnifies.
void ErrorFlow::FindRareCancellations() {
  for (int i = static_cast<int>(nodes_.size()) - 1; i >= 0; --i) {
    if (!nodes_[i].has_rare_errors) continue;
    for (const Input& input : nodes_[i].inputs) {
      Node& x = nodes_[input.node];
      if (x.tally == nullptr || x.error == 0) continue;
      if (x.op->is(kAdd) || x.op->is(kSubtract)) {
        const double worst = x.operand_unit * x.cancellation * x.magnitude / x.tally->seen.smallest;
        x.magnified = std::max(x.magnified, std::min(worst, nodes_[i].error));
        if (x.kept < 1) x.kept = x.local_error() / (x.local_error() + x.inherited);
      } else if (IsWellConditioned(*x.op) && x.out_of_range == 0 && x.kept < 1) {
        x.has_rare_errors = true;
        x.kept = 0;
      }
    }
  }
}

// Those on a path from a loop's head back to the same head. Heads that are far apart share a bit,
// which can only add to the set.
void ErrorFlow::FindCarried() {
  using Heads = std::bitset<256>;
  std::vector<Heads> reads(nodes_.size()), writes(nodes_.size());
  for (size_t i = 0; i < loop_heads_.size(); ++i) {
    const int head = loop_heads_[i];
    reads[head].set(i % Heads().size());
    for (const Input& input : nodes_[head].inputs) {
      if (input.node >= head) writes[input.node].set(i % Heads().size());
    }
  }
  for (int i = 0; i < std::ssize(nodes_); ++i) {
    for (const Input& input : nodes_[i].inputs) {
      if (input.node < i) reads[i] |= reads[input.node];
    }
  }
  for (int i = static_cast<int>(nodes_.size()) - 1; i >= 0; --i) {
    nodes_[i].is_carried = (reads[i] & writes[i]).any();
    for (const Input& input : nodes_[i].inputs) {
      if (input.node < i) writes[input.node] |= writes[i];
    }
  }
}

}  // namespace hlojit
