#include "hlojit/tools/lab/diagnosis/sampler.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "hlojit/hlo/analysis/aliases.h"
#include "hlojit/tools/lab/retype.h"

namespace hlojit {
namespace {

using enum Opcode;
using lowering::Values;

// Bounds the recursion along a chain of ops.
constexpr int kMaxDepth = 200;
// The compiler keeps such arrays in stack slots, which cost little to pass.
constexpr int64_t kSmall = 32;

bool KeepsPositions(const Instruction& op) {
  return op.has(kElementwise) || op.is(kReshape) ||
         (op.is(kBitcastConvert) && op.dims() == op.operand(0)->dims());
}

// Whether passing it to a call would store what is otherwise only index arithmetic. A small slice
// is passed, though: to hold on to its operand could stop a loop from updating that in place.
bool IsView(const Instruction& op) {
  if (op.is(kConstant) || op.is(kIota)) return true;
  if (op.is(kBitcastConvert)) return !KeepsPositions(op);
  return op.has(kMovesData) && !op.is(kDynamicUpdateSlice) &&
         4 * op.shape().element_count() >= op.operand(0)->shape().element_count();
}

// Such a one, as the scores of attention are, may never be stored whole.
bool IsLargeProduct(const Instruction& op) {
  const auto count = [](const Instruction* x) { return x->shape().element_count(); };
  return op.is(kDot) && count(&op) > 2 * (count(op.operand(0)) + count(op.operand(1)));
}

}  // namespace

Sampler::Sampler(Builder& b, int64_t max_elements, bool is_called)
    : b_(b), max_elements_(max_elements), parameter_(is_called ? b.Parameter(Shape()) : nullptr) {}

Computation* Sampler::FinishCalled() {
  parameter_->set_shape(TupleOfShapes(captures_));
  return b_.Finish(b_.Tuple({}));
}

Instruction* Sampler::Import(Instruction* array) {
  if (parameter_ == nullptr) return array;
  if (const auto found = imports_.find(array); found != imports_.end()) return found->second;
  if (!IsView(*array)) {
    captures_.push_back(array);
    return imports_[array] = b_.OpWithShape(kGetTupleElement, array->shape(), {parameter_},
                                            TupleIndexAttrs{std::ssize(captures_) - 1});
  }
  Values operands;
  for (Instruction* operand : array->operands()) operands.push_back(Import(operand));
  return imports_[array] = b_.computation().AddClone(*array, operands);
}

// One from each of so many equal stretches. Multiples of the golden ratio place them, which keeps
// them from falling into step with the rows.
Instruction* Sampler::Positions(int64_t count) {
  Instruction*& positions = positions_[count];
  if (positions != nullptr) return positions;
  Literal literal(Shape(lowering::IndexType(count), {max_elements_}));
  for (int64_t i = 0; i < max_elements_; ++i) {
    const auto stretch = static_cast<double>(i);
    const double place = stretch + std::fmod(stretch * std::numbers::phi, 1);
    literal.SetNumber(i, place * static_cast<double>(count) / static_cast<double>(max_elements_));
  }
  return positions = b_.Constant(literal);
}

// Each element of the sample is the product of one row of each operand.
Instruction* Sampler::SampleProduct(const Instruction& dot) {
  const Expr positions(b_, Positions(dot.shape().element_count()));
  Instruction* lhs = AsMatrices(b_, dot, 0, Import(dot.operand(0)));
  Instruction* rhs = AsMatrices(b_, dot, 1, Import(dot.operand(1)));
  const int64_t m = lhs->dims()[1], n = rhs->dims()[1], depth = lhs->dims()[2];
  const auto rows = [&](Instruction* matrices, Expr numbers) {
    const IndexedWindows windows = {
        .window_dims = {1}, .collapsed_dims = {0}, .index_map = {0}, .index_vector_dim = 1};
    return b_.Gather(b_.Reshape(matrices, {matrices->dims()[0] * matrices->dims()[1], depth}),
                     numbers.get(), {windows, {1, depth}});
  };
  return b_.OpWithShape(
      kDot, Shape(dot.type(), {max_elements_}),
      {rows(lhs, positions / n), rows(rhs, positions / (m * n) * n + positions % n)},
      DotAttrs{{0}, {1}, {0}, {1}});
}

Instruction* Sampler::Sample(Instruction* array, int depth) {
  if (const auto found = samples_.find(array); found != samples_.end()) return found->second;
  const int64_t count = array->shape().element_count();
  const int64_t taken = std::min(count, max_elements_);
  const bool is_recomputed = count > (parameter_ != nullptr ? std::min(kSmall, taken) : taken);
  Instruction* sample = nullptr;
  if (is_recomputed && KeepsPositions(*array) && depth < kMaxDepth) {
    Values operands;
    for (Instruction* operand : array->operands()) operands.push_back(Sample(operand, depth + 1));
    sample = array->is(kReshape) ? operands[0]
                                 : b_.OpWithShape(array->opcode(), Shape(array->type(), {taken}),
                                                  operands, array->attrs());
  } else if (array->is(kBroadcast) && array->operand(0)->shape().is_scalar()) {
    sample = b_.Broadcast(Import(array->operand(0)), {taken});
  } else if (taken == count) {
    sample = b_.Reshape(Import(array), {count});
  } else if (IsLargeProduct(*array)) {
    sample = SampleProduct(*array);
  } else {
    sample = lowering::Take(b_, Import(array), Positions(count));
  }
  return samples_[array] = sample;
}

}  // namespace hlojit
