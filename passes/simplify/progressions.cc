#include "hlojit/passes/simplify/progressions.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "hlojit/hlo/analysis/permutation.h"
#include "hlojit/hlo/match.h"

namespace hlojit {
namespace {

// JAX scales an iota, shifts it, wraps negative indices around, converts and broadcasts.
constexpr int kMaxDepth = 8;
// Small enough that the product of two cannot overflow.
constexpr int64_t kMaxMagnitude = INT32_MAX;

std::optional<Progression> Find(const Instruction& value, int depth);

// The least and the greatest element.
std::pair<long double, long double> Bounds(const Progression& p, DimSpan dims) {
  std::pair<long double, long double> bounds(p.start, p.start);
  for (size_t d = 0; d < dims.size(); ++d) {
    (p.steps[d] < 0 ? bounds.first : bounds.second) +=
        static_cast<long double>(p.steps[d]) * (dims[d] - 1);
  }
  return bounds;
}

bool IsUniform(const Progression& p) {
  return std::ranges::count(p.steps, 0) == std::ssize(p.steps);
}

std::optional<Progression> OfLiteral(const Literal& literal) {
  const DimVector& dims = literal.shape().dims();
  const DimVector strides = RowMajorStrides(dims);
  const auto at = [&](int64_t i) {
    return static_cast<int64_t>(
        std::clamp<long double>(literal.Number(i), -kMaxMagnitude - 1, kMaxMagnitude + 1));
  };
  Progression p = {at(0), DimVector(dims.size())};
  for (size_t d = 0; d < dims.size(); ++d) p.steps[d] = dims[d] > 1 ? at(strides[d]) - p.start : 0;
  for (int64_t i = 0; i < Product(dims); ++i) {
    int64_t expected = p.start;
    for (size_t d = 0; d < dims.size(); ++d) expected += p.steps[d] * (i / strides[d] % dims[d]);
    if (at(i) != expected) return std::nullopt;
  }
  return p;
}

std::optional<Progression> OfArithmetic(const Instruction& op, int depth) {
  std::optional<Progression> x = Find(*op.operand(0), depth);
  std::optional<Progression> y = x ? Find(*op.operand(1), depth) : std::nullopt;
  if (!x || !y) return std::nullopt;
  if (op.is(Opcode::kMultiply)) {
    if (IsUniform(*x)) std::swap(*x, *y);
    if (!IsUniform(*y)) return std::nullopt;
    x->start *= y->start;
    for (int64_t& step : x->steps) step *= y->start;
    return x;
  }
  const int64_t sign = op.is(Opcode::kAdd) ? 1 : -1;
  x->start += sign * y->start;
  for (size_t d = 0; d < x->steps.size(); ++d) x->steps[d] += sign * y->steps[d];
  return x;
}

// select(i < 0, i + size, i), if all of i lies on one side.
std::optional<Progression> OfSelect(const Instruction& select, int depth) {
  const Instruction& test = *select.operand(0);
  if (!test.is(Opcode::kCompare) || test.attrs<CompareAttrs>().direction != Direction::kLt) {
    return std::nullopt;
  }
  const std::optional<long double> limit = SplatValue(*test.operand(1));
  const std::optional<Progression> tested = Find(*test.operand(0), depth);
  if (!limit || !tested) return std::nullopt;
  const auto [least, greatest] = Bounds(*tested, test.dims());
  if (least < *limit && greatest >= *limit) return std::nullopt;
  return Find(*select.operand(least < *limit ? 1 : 2), depth);
}

// A broadcast, or a reshape that only adds or drops dimensions of size 1.
std::optional<Progression> OfView(const Instruction& view, int depth) {
  const std::optional<Progression> source = Find(*view.operand(0), depth);
  if (!source) return std::nullopt;
  const DimVector& from = view.operand(0)->dims();
  Progression p = {source->start, DimVector(view.shape().rank())};
  int64_t to = -1;
  for (size_t d = 0; d < from.size(); ++d) {
    if (from[d] == 1) continue;
    if (view.is(Opcode::kBroadcast)) {
      to = DimsOf(view)[d];
    } else {
      for (++to; view.dims()[to] == 1;) ++to;
    }
    if (view.dims()[to] != from[d]) return std::nullopt;
    p.steps[to] = source->steps[d];
  }
  return p;
}

std::optional<Progression> Derive(const Instruction& value, int depth) {
  switch (value.opcode()) {
    case Opcode::kConstant:
      return value.literal() != nullptr ? OfLiteral(*value.literal()) : std::nullopt;
    case Opcode::kIota: {
      const int64_t d = value.attrs<IotaAttrs>().dim;
      Progression p = {0, DimVector(value.shape().rank())};
      p.steps[d] = value.dims()[d] > 1 ? 1 : 0;
      return p;
    }
    case Opcode::kConvert:
      return Find(*value.operand(0), depth);
    case Opcode::kAdd:
    case Opcode::kSubtract:
    case Opcode::kMultiply:
      return OfArithmetic(value, depth);
    case Opcode::kSelect:
      return OfSelect(value, depth);
    case Opcode::kBroadcast:
    case Opcode::kReshape:
      return OfView(value, depth);
    default:
      return std::nullopt;
  }
}

std::optional<Progression> Find(const Instruction& value, int depth) {
  const ElementType type = value.type();
  if (depth == 0 || !IsInteger(type) || value.shape().element_count() == 0) return std::nullopt;
  std::optional<Progression> p = Derive(value, depth - 1);
  if (!p) return std::nullopt;
  const long double largest = std::min<long double>(
      std::ldexp(1.0L, BitWidth(type) - (IsSigned(type) ? 1 : 0)) - 1, kMaxMagnitude);
  const auto [least, greatest] = Bounds(*p, value.dims());
  return least >= (IsSigned(type) ? -largest : 0) && greatest <= largest ? p : std::nullopt;
}

}  // namespace

std::optional<Progression> AsProgression(const Instruction& value) {
  return Find(value, kMaxDepth);
}

}  // namespace hlojit
