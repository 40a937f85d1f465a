// HLO wants reducers to be associative, but not commutative, so in general the taps have to stay in
// order. The fastest loop does not keep it: each lane takes every 16th tap, say, and the lanes are
// joined at the end. For an argmax, this file proves that such a loop gives the same result.
//
// An argmax reduces pairs of a key and its position. Call its reducer R, and let
//
//   S(x, y) = x.position < y.position ? R(x, y) : R(y, x).
//
// S is commutative, and on taps that are in order it is R. So if S is associative too, every order
// gives the result of the plain fold. A reducer that only compares and selects cannot tell more of
// three pairs than how their keys are ranked, so trying every ranking is a proof.
#include "hlojit/codegen/plan/loops/reduction_order.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <vector>

#include "hlojit/hlo/analysis/exactness.h"
#include "hlojit/hlo/analysis/index_maps.h"
#include "hlojit/hlo/analysis/monoids.h"
#include "hlojit/hlo/analysis/value_facts.h"

namespace hlojit {
namespace {

using enum Opcode;

// Stands for a key, a position, or a truth value.
struct Sample {
  float rank = 0;
  int source = 0;  // Tells apart float keys that compare alike: -0 and +0, or two NaNs.
};
using Pair = std::array<Sample, 2>;

bool Holds(Direction direction, float x, float y) {
  const bool holds[] = {x == y, x != y, x<y, x <= y, x> y, x >= y};
  return holds[static_cast<int>(direction)];
}

// Whether every value is a copy of a key, a copy of a position, or a pred that comes from comparing
// two of a kind.
bool OnlyComparesAndSelects(const Computation& reducer) {
  constexpr int kTruth = -1;
  std::vector<int> kinds(reducer.id_limit());
  for (const Instruction* op : reducer.PostOrder()) {
    if (op == reducer.root()) {
      return op->is(kTuple) && kinds[op->operand(0)->id()] == 0 && kinds[op->operand(1)->id()] == 1;
    }
    int& kind = kinds[op->id()];
    if (op->is(kParameter)) {
      kind = static_cast<int>(op->attrs<ParameterAttrs>().number % 2);
      continue;
    }
    const InstructionSpan data = op->operands().subspan(op->is(kSelect) ? 1 : 0);
    if (data.empty() || kinds[data.front()->id()] != kinds[data.back()->id()]) return false;
    kind = op->is(kCompare) ? kTruth : kinds[data[0]->id()];
    const bool is_logic = op->is(kAnd) || op->is(kOr) || op->is(kXor) || op->is(kNot);
    const bool is_understood =
        op->is(kSelect) || (is_logic && op->type() == ElementType::kPred) ||
        ((op->is(kMaximum) || op->is(kMinimum)) && !IsFloat(op->type())) ||
        (op->is(kCompare) && op->attrs<CompareAttrs>().type != CompareType::kTotalOrder);
    if (!is_understood) return false;
  }
  return false;
}

class ArgMaxModel {
 public:
  ArgMaxModel(const Computation& reducer, int position, bool is_key_used)
      : steps_(reducer.PostOrder()),
        root_(*reducer.root()),
        values_(reducer.id_limit()),
        position_(position),
        key_(1 - position),
        key_type_(reducer.parameter(key_)->type()),
        tells_sources_apart_(is_key_used && IsFloat(key_type_)) {}

  bool HoldsOnAllKeys(bool with_nan) {
    std::vector<float> ranks = {0, 1};
    if (key_type_ != ElementType::kPred) ranks.push_back(2);
    if (with_nan) ranks.push_back(NAN);
    for (float x : ranks) {
      for (float y : ranks) {
        for (float z : ranks) {
          if (!HoldsOn(Make(x, 1), Make(y, 3), Make(z, 5))) return false;
        }
      }
    }
    return true;
  }

 private:
  Pair Make(float rank, int position) const {
    Pair pair;
    pair[key_] = {rank, position};
    pair[position_] = {static_cast<float>(position)};
    return pair;
  }

  bool HoldsOn(Pair x, const Pair& y, const Pair& z) {
    const Pair in_order = R(R(x, y), z);
    if (!Same(in_order, S(x, S(y, z))) || !Same(in_order, S(y, S(x, z)))) return false;
    // The initial value is joined last, from the left, and its position may be any number.
    for (int position = 2; position <= 6; ++position) {
      x[position_].rank = static_cast<float>(position);
      if (!Same(R(R(x, y), z), R(x, R(y, z)))) return false;
    }
    return true;
  }

  bool Same(const Pair& x, const Pair& y) const {
    const Sample& a = x[key_];
    const Sample& b = y[key_];
    const bool rank_alike = a.rank == b.rank || (std::isnan(a.rank) && std::isnan(b.rank));
    return x[position_].rank == y[position_].rank && rank_alike &&
           (!tells_sources_apart_ || a.source == b.source);
  }

  Pair S(const Pair& x, const Pair& y) {
    return x[position_].rank < y[position_].rank ? R(x, y) : R(y, x);
  }

  Pair R(const Pair& x, const Pair& y) {
    for (const Instruction* op : steps_) {
      if (op == &root_) break;
      if (op->is(kParameter)) {
        const int64_t number = op->attrs<ParameterAttrs>().number;
        values_[op->id()] = (number < 2 ? x : y)[number % 2];
      } else {
        values_[op->id()] = Apply(*op);
      }
    }
    return {values_[root_.operand(0)->id()], values_[root_.operand(1)->id()]};
  }

  Sample Apply(const Instruction& op) const {
    const Sample& first = values_[op.operand(0)->id()];
    const Sample& last = values_[op.operands().back()->id()];
    const auto truth = [](bool holds) { return Sample{holds ? 1.0F : 0.0F}; };
    switch (op.opcode()) {
      case kSelect:
        return first.rank != 0 ? values_[op.operand(1)->id()] : last;
      case kCompare:
        return truth(Holds(op.attrs<CompareAttrs>().direction, first.rank, last.rank));
      case kNot:
        return truth(first.rank == 0);
      case kXor:
        return truth(first.rank != last.rank);
      case kAnd:
      case kMinimum:
        return first.rank < last.rank ? first : last;
      default:
        return first.rank > last.rank ? first : last;
    }
  }

  const std::vector<Instruction*> steps_;
  const Instruction& root_;
  std::vector<Sample> values_;  // By id.
  const int position_;
  const int key_;
  const ElementType key_type_;
  const bool tells_sources_apart_;
};

// Whether the element of operand `i` at each tap is that tap's number.
bool CountsTaps(const Instruction& reduce, int i) {
  const int64_t length = TapDims(reduce)[0];
  const ElementType type = reduce.operand(i)->type();
  if (!IsInteger(type) || std::bit_width<uint64_t>(length - 1) >= BitWidth(type)) return false;
  IndexPool pool;
  const Point point = pool.Variables(ResultDims(reduce));
  const Index tap = pool.Variable(length, {});
  Read read = ReadsOf(pool, reduce, point, {tap})[i];
  while (read.array->has(kMovesData) && read.array->operand_count() == 1) {
    read = ReadsOf(pool, *read.array, read.point)[0];
  }
  return read.array->is(kIota) && read.point[read.array->attrs<IotaAttrs>().dim] == tap;
}

std::optional<ReductionOrder> AsArgMax(const Instruction& op) {
  if (!op.is(kReduce) || op.operand_count() != 4 || TapDims(op).size() != 1 ||
      !OnlyComparesAndSelects(*op.callee())) {
    return std::nullopt;
  }
  for (int position : {1, 0}) {
    if (!CountsTaps(op, position)) continue;
    ArgMaxModel model(*op.callee(), position, IsResultUsed(op, 1 - position));
    const bool has_nan = IsFloat(op.operand(1 - position)->type());
    if (model.HoldsOnAllKeys(has_nan)) return ReductionOrder{ReductionOrder::kByPosition, position};
    if (has_nan && model.HoldsOnAllKeys(/*with_nan=*/false)) {
      return ReductionOrder{ReductionOrder::kByPosition, position, /*fails_on_nan=*/true};
    }
  }
  return std::nullopt;
}

bool ComparesFloats(const Computation& reducer) {
  return std::ranges::any_of(reducer.PostOrder(), [](const Instruction* op) {
    return op->is(kCompare) && IsFloat(op->operand(0)->type());
  });
}

}  // namespace

ReductionOrder ReductionOrderOf(const Instruction& op) {
  if (op.callees().empty() || AsMonoid(*op.callee())) return {ReductionOrder::kAny};
  if (const std::optional<ReductionOrder> by_position = AsArgMax(op)) return *by_position;
  // `a > b ? a : b` and its like are associative only until they meet a NaN. One by one, they give
  // what their authors see under XLA.
  const bool picks_floats = ComparesFloats(*op.callee()) && !Rounds(*op.callee());
  return {picks_floats ? ReductionOrder::kOneByOne : ReductionOrder::kInGroups};
}

}  // namespace hlojit
