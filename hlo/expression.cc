#include "hlojit/hlo/expression.h"

#include <utility>

namespace hlojit::formulas {

Expr Expr::Like(Expr other) const {
  if (other.instruction_ != nullptr) return other;
  return {*builder_, builder_->Splat(instruction_->shape(), other.number_)};
}

Expr Expr::Convert(ElementType type) const {
  return {*builder_, builder_->Convert(instruction_, type)};
}

Expr Expr::Bitcast(ElementType type) const {
  return {*builder_, builder_->BitcastConvert(instruction_, type)};
}

Expr Expr::Broadcast(DimSpan dims, DimSpan mapping) const {
  return {*builder_, builder_->Broadcast(instruction_, dims, mapping)};
}

Expr Expr::Reshape(DimSpan dims) const {
  return {*builder_, builder_->Reshape(instruction_, dims)};
}

Expr Op(Opcode opcode, Expr x) { return {x.builder(), x.builder().Op(opcode, {x.get()})}; }

Expr Op(Opcode opcode, Expr x, Expr y, Attrs attrs) {
  const Expr model = x.get() != nullptr ? x : y;
  Builder& b = model.builder();
  return {b, b.Op(opcode, {model.Like(x).get(), model.Like(y).get()}, std::move(attrs))};
}

Expr Select(Expr condition, Expr on_true, Expr on_false) {
  const Expr model = on_true.get() != nullptr ? on_true : on_false;
  Builder& b = model.builder();
  return {b, b.Op(Opcode::kSelect,
                  {condition.get(), model.Like(on_true).get(), model.Like(on_false).get()})};
}

Expr Compare(Direction direction, Expr x, Expr y) {
  return Op(Opcode::kCompare, x, y, CompareAttrs{direction});
}

}  // namespace hlojit::formulas
