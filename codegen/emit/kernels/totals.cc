#include "hlojit/codegen/emit/kernels/totals.h"

#include "hlojit/hlo/analysis/exactness.h"
#include "hlojit/hlo/analysis/index_maps.h"
#include "hlojit/hlo/analysis/reducers.h"

namespace hlojit {

Totals::Totals(ValueEmitter& emitter, const Instruction& op, bool runs_backwards)
    : e_(emitter),
      op_(op),
      runs_backwards_(runs_backwards),
      results_(op.shape().Leaves()),
      monoid_(IsProduct(op) ? Monoid{{Literal::Scalar(op.type(), 0)}, /*is_idempotent=*/false}
                            : AsMonoid(*op.callee())) {}

bool Totals::is_float_sum() const {
  return IsProduct(op_) ? IsFloat(op_.type()) : AddsFloats(*op_.callee());
}

llvm::Value* Totals::Repeat(const Literal& scalar, int64_t lanes) {
  return e_.scopes().Spread({e_.elements().Constant(scalar, 0)}, lanes);
}

Values Totals::Empty(int64_t lanes) {
  Values total;
  for (size_t i = 0; i < results_.size(); ++i) {
    total.push_back(
        Repeat(monoid_ ? monoid_->identities[i] : Literal(Shape(results_[i].type())), lanes));
  }
  return monoid_ ? total : EmptyWhere(Repeat(Literal::Scalar(ElementType::kPred, 1), lanes), total);
}

Values Totals::Initial(int64_t lanes) {
  if (IsProduct(op_)) return Empty(lanes);
  std::vector<Read> reads;
  for (const Instruction* initial : op_.operands().last(results_.size()))
    reads.push_back({initial});
  return e_.EmitReads(reads, lanes);
}

Values Totals::EmptyWhere(llvm::Value* is_empty, Values total) {
  total.push_back(is_empty);
  return total;
}

Values Totals::Results(Values total) const {
  total.resize(results_.size());
  return total;
}

Values Totals::Join(const Values& earlier, const Values& later) {
  const bool earlier_may_be_empty = earlier.size() > results_.size();
  const bool later_may_be_empty = later.size() > results_.size();
  Values joined = JoinResults(Results(earlier), Results(later));
  if (later_may_be_empty) joined = EmitSelect(e_, later.back(), Results(earlier), joined);
  if (!earlier_may_be_empty) return joined;
  llvm::Value* is_empty = later_may_be_empty
                              ? e_.scopes().Innermost().CreateAnd(earlier.back(), later.back())
                              : llvm::Constant::getNullValue(earlier.back()->getType());
  return EmptyWhere(is_empty, EmitSelect(e_, earlier.back(), Results(later), joined));
}

Values Totals::JoinResults(const Values& earlier, const Values& later) {
  if (!IsProduct(op_)) {
    return runs_backwards_ ? EmitCombine(e_, *op_.callee(), later, earlier)
                           : EmitCombine(e_, *op_.callee(), earlier, later);
  }
  llvm::Value* one = Repeat(Literal::Scalar(op_.type(), 1), LanesOf(earlier[0]));
  llvm::IRBuilder<>& b = e_.scopes().Innermost();
  return {IsFloat(op_.type()) ? b.CreateFAdd(earlier[0], later[0])
                              : e_.elements().MultiplyAdd(op_.type(), one, earlier[0], later[0])};
}

Values EmitReductionLoop(ValueEmitter& emitter, const ReductionLoop& loop, llvm::Value* begin,
                         int64_t length, const Values& carried,
                         absl::FunctionRef<Values(llvm::Value*, const Values&)> body) {
  llvm::IRBuilder<>& b = emitter.scopes().Innermost();
  llvm::Value* end = b.getInt64(length);
  if (loop.span < length) {
    llvm::Value* whole = b.CreateAdd(begin, b.getInt64(loop.span));
    end = length % loop.span == 0 ? whole
                                  : b.CreateBinaryIntrinsic(llvm::Intrinsic::smin, whole, end);
  }
  return emitter.scopes().Loop(begin, end, loop.stride, carried, body);
}

Values EmitCombine(ValueEmitter& emitter, const Computation& reducer, const Values& x,
                   const Values& y) {
  Values arguments = x;
  arguments.insert(arguments.end(), y.begin(), y.end());
  emitter.scopes().Innermost();
  return emitter.elements().Apply(reducer, arguments);
}

Values EmitSelect(ValueEmitter& emitter, llvm::Value* condition, Values on_true,
                  const Values& on_false) {
  emitter.scopes().Innermost();
  for (size_t i = 0; i < on_true.size(); ++i) {
    on_true[i] = emitter.scopes().Select(condition, on_true[i], on_false[i]);
  }
  return on_true;
}

Values EmitShuffle(ValueEmitter& emitter, Values values, int64_t lanes,
                   absl::FunctionRef<int64_t(int64_t)> pick) {
  std::vector<int> mask;
  for (int64_t i = 0; i < lanes; ++i) mask.push_back(static_cast<int>(pick(i)));
  llvm::IRBuilder<>& b = emitter.scopes().Innermost();
  for (llvm::Value*& value : values) {
    if (LanesOf(value) == 1) {
      value = lanes == 1 ? value : b.CreateVectorSplat(lanes, value);
    } else {
      value =
          lanes == 1 ? b.CreateExtractElement(value, mask[0]) : b.CreateShuffleVector(value, mask);
    }
  }
  return values;
}

}  // namespace hlojit
