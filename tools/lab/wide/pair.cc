#include "hlojit/tools/lab/wide/pair.h"

#include <cstdint>
#include <utility>

namespace hlojit::wide {
namespace {

using enum Opcode;

Expr PlusLow(Expr value, Pair x) { return x.has_low() ? value + x.low : value; }

// The first 26 bits, and all the rest. The product of two such heads is exact.
std::pair<Expr, Expr> HeadAndTail(Pair x) {
  constexpr int64_t kHeadMask = -(int64_t{1} << 27);
  const Expr head = (x.high.Bitcast(ElementType::kS64) & kHeadMask).Bitcast(ElementType::kF64);
  return {head, PlusLow(x.high - head, x)};
}

}  // namespace

Pair Normalized(Pair x) {
  if (!x.has_low()) return x;
  // Subtracting +0 keeps the sign of a zero, and adding it would not.
  const Expr excess = Select(Op(kIsFinite, x.low), 0 - x.low, 0);
  const Expr high = x.high - excess;
  return {high, (x.high - high) - excess};
}

Pair operator-(Pair x) {
  return x.Map([](Expr part) { return -part; });
}

// Knuth's two-sum gives exactly what the addition of the high parts rounds away.
Pair operator+(Pair x, Pair y) {
  const Expr sum = x.high + y.high;
  const Expr from_y = sum - x.high;
  const Expr lost = (x.high - (sum - from_y)) + (y.high - from_y);
  return {sum, PlusLow(PlusLow(lost, x), y)};
}

Pair operator-(Pair x, Pair y) { return x + -y; }

Pair operator*(Pair x, Pair y) {
  const auto [x_head, x_tail] = HeadAndTail(x);
  const auto [y_head, y_tail] = HeadAndTail(y);
  const Expr product = x.high * y.high;
  return {product, (x_head * y_head - product) + (x_head * y_tail + x_tail * y.Rounded())};
}

Pair operator/(Pair x, Pair y) {
  y = Normalized(y);
  const Expr quotient = x.high / y.high;
  const auto [head, tail] = HeadAndTail({quotient});
  const auto [y_head, y_tail] = HeadAndTail(y);
  const Expr left = PlusLow(x.high - head * y_head, x) - (head * y_tail + tail * y.high);
  const Expr low = left / y.high;
  return {quotient, Select(Op(kIsFinite, low), low, 0)};
}

Pair Select(Expr condition, Pair on_true, Pair on_false) {
  const Expr high = formulas::Select(condition, on_true.high, on_false.high);
  if (!on_true.has_low() && !on_false.has_low()) return {high};
  return {high, formulas::Select(condition, on_true.low, on_false.low)};
}

}  // namespace hlojit::wide
