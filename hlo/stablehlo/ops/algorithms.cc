// Products, and the ops that stand for a whole algorithm. Their precision is only a hint.
#include <algorithm>
#include <string>

#include "absl/strings/str_split.h"
#include "hlojit/hlo/expression.h"
#include "hlojit/hlo/rules/infer_shape.h"
#include "hlojit/hlo/rules/rules.h"
#include "hlojit/hlo/stablehlo/ops/ops.h"
#include "hlojit/hlo/text/scanner.h"

namespace hlojit::stablehlo {
namespace {

using enum Opcode;

// A product has the element type that it is declared with.
Instruction* ProductOf(OpContext& c, Opcode opcode, Instruction* lhs, Instruction* rhs,
                       Attrs attrs) {
  Instruction* product =
      c.b.OpWithShape(opcode, Shape(c.DeclaredType().type()), {lhs, rhs}, std::move(attrs));
  if (absl::StatusOr<Shape> shape = InferShape(*product); shape.ok()) {
    product->set_shape(*std::move(shape));
  }
  return product;
}

DotAttrs DotDims(OpContext& c) {
  return {c.Ints("lhs_batching_dimensions"), c.Ints("lhs_contracting_dimensions"),
          c.Ints("rhs_batching_dimensions"), c.Ints("rhs_contracting_dimensions")};
}

bool Contains(absl::string_view labels, char label) { return labels.find(label) != labels.npos; }

}  // namespace

Instruction* Convolution(OpContext& c) {
  const ConvolutionDims dims = {
      c.Int("input_batch_dimension"),           c.Int("input_feature_dimension"),
      c.Ints("input_spatial_dimensions"),       c.Int("kernel_input_feature_dimension"),
      c.Int("kernel_output_feature_dimension"), c.Ints("kernel_spatial_dimensions"),
      c.Int("output_batch_dimension"),          c.Int("output_feature_dimension"),
      c.Ints("output_spatial_dimensions")};
  const Shape& kernel = c.operand(1)->shape();
  c.converter.Check(
      c.op, rules::CheckDims("kernel_spatial_dimensions", dims.kernel_spatial, kernel.rank()));
  if (!c.ok()) return nullptr;
  const WindowLists lists = {Pick(kernel.dims(), dims.kernel_spatial),
                             c.Ints("window_strides"),
                             c.Ints("lhs_dilation"),
                             c.Ints("rhs_dilation"),
                             c.IntsOf(2, "padding"),
                             c.Ints("window_reversal")};
  return ProductOf(c, kConvolution, c.operand(0), c.operand(1),
                   ConvolutionAttrs{WindowOf(c, lists), dims, c.Int("feature_group_count", 1),
                                    c.Int("batch_group_count", 1)});
}

Instruction* Dot(OpContext& c) {
  const DotAttrs attrs = {.lhs_contracting = {c.operand(0)->shape().rank() - 1},
                          .rhs_contracting = {0}};
  return ProductOf(c, kDot, c.operand(0), c.operand(1), attrs);
}

Instruction* DotGeneral(OpContext& c) {
  return ProductOf(c, kDot, c.operand(0), c.operand(1), DotDims(c));
}

// One dimension of lhs is cut into groups of the given sizes. lhs is repeated for each group, with
// zeros outside it. If the dimension is summed over, each group gives a result of its own.
// Otherwise each meets its own part of rhs.
Instruction* RaggedDot(OpContext& c) {
  DotAttrs attrs = DotDims(c);
  Instruction* lhs = c.operand(0);
  Instruction* sizes = c.operand(2);
  const int64_t rank = lhs->shape().rank();
  const DimVector ragged = c.Ints("lhs_ragged_dimensions");
  if (ragged.size() != 1 || ragged[0] < 0 || ragged[0] >= rank || sizes->shape().is_scalar()) {
    return c.Fail("ragged_dot needs one ragged dimension, and a list of sizes");
  }
  if (std::ranges::count(attrs.lhs_batch, ragged[0]) > 0) {
    return ProductOf(c, kDot, lhs, c.operand(1), attrs);
  }
  const bool is_summed = std::ranges::count(attrs.lhs_contracting, ragged[0]) > 0;

  // The sizes may differ along the batch, and along the dimensions of its kind before the ragged
  // one.
  DimVector mapping;
  if (sizes->shape().rank() > 1) {
    const DimVector kind =
        is_summed ? attrs.lhs_contracting : OtherDims(rank, attrs.lhs_batch, attrs.lhs_contracting);
    mapping = attrs.lhs_batch;
    mapping.insert(mapping.end(), kind.begin(), std::ranges::find(kind, ragged[0]));
  }
  mapping.push_back(rank);
  DimVector dims = lhs->dims();
  dims.push_back(sizes->dims().back());
  const Shape positions = c.WithDims(sizes->shape(), dims);
  if (!c.ok()) return nullptr;
  Window running(sizes->shape().rank());
  running.back() = {.size = dims.back(), .pad_low = dims.back() - 1};
  Instruction* totals = c.b.Op(kReduceWindow, {sizes, c.b.Scalar(sizes->type(), 0)},
                               WindowAttrs{running}, {c.b.Reducer(kAdd, sizes->type())});
  const Expr position(c.b, c.b.Iota(positions, ragged[0]));
  const Expr end = Expr(c.b, totals).Broadcast(dims, mapping);
  const Expr is_inside =
      (position < end) & (position >= end - Expr(c.b, sizes).Broadcast(dims, mapping));
  lhs = Select(is_inside, Expr(c.b, lhs).Broadcast(dims, Sequence(rank)), 0).get();

  if (!is_summed) {
    attrs.lhs_contracting.push_back(rank);
    std::ranges::copy(c.Ints("rhs_group_dimensions"), std::back_inserter(attrs.rhs_contracting));
    return ProductOf(c, kDot, lhs, c.operand(1), attrs);
  }
  Instruction* product = ProductOf(c, kDot, lhs, c.operand(1), attrs);
  const int64_t groups = rank - std::ssize(attrs.lhs_contracting);
  DimVector order = OtherDims(product->shape().rank(), {groups});
  order.insert(order.begin(), groups);
  return c.b.Transpose(product, order);
}

// "ab,bc->ca" is a dot and a transpose. With one operand, the other is the scalar 1.
Instruction* Einsum(OpContext& c) {
  const absl::string_view formula = c.Get<absl::string_view>("einsum_config", "a string");
  const auto [inputs, output] = std::pair<std::string, std::string>(absl::StrSplit(formula, "->"));
  const auto [left, right] = std::pair<std::string, std::string>(absl::StrSplit(inputs, ','));
  Instruction* lhs = c.operand(0);
  Instruction* rhs = c.operand_count() > 1 ? c.operand(1) : c.b.Scalar(lhs->type(), 1);
  const auto is_plain = [](const std::string& labels, const Instruction* x) {
    return labels.size() == x->shape().rank() && std::ranges::all_of(labels, [&](char l) {
             return l != '.' && std::ranges::count(labels, l) == 1;
           });
  };
  if (!is_plain(left, lhs) || !is_plain(right, rhs) || output.size() > kMaxRank) {
    return c.Fail("the formula ", text::Quoted(formula),
                  " has to give each dimension a letter of its own");
  }
  DotAttrs attrs;
  std::string labels;  // Of the dot's result.
  for (size_t d = 0; d < left.size(); ++d) {
    if (!Contains(right, left[d])) continue;
    const bool is_batch = Contains(output, left[d]);
    (is_batch ? attrs.lhs_batch : attrs.lhs_contracting).push_back(d);
    (is_batch ? attrs.rhs_batch : attrs.rhs_contracting).push_back(right.find(left[d]));
    if (is_batch) labels += left[d];
  }
  for (const char label : left + right) {
    if (Contains(left, label) != Contains(right, label)) labels += label;
  }
  Instruction* product = ProductOf(c, kDot, lhs, rhs, attrs);
  DimVector summed;
  for (size_t d = labels.size(); d-- > 0;) {
    if (Contains(output, labels[d])) continue;
    summed.insert(summed.begin(), d);
    labels.erase(d, 1);
  }
  if (!summed.empty()) {
    product = c.b.Reduce(product, c.b.Scalar(product->type(), 0), summed,
                         c.b.Reducer(kAdd, product->type()));
  }
  DimVector permutation;
  for (const char label : output) permutation.push_back(labels.find(label));
  return c.b.Transpose(product, permutation);
}

Instruction* Cholesky(OpContext& c) {
  return c.b.Op(kCholesky, c.operands(), CholeskyAttrs{c.Flag("lower")});
}

Instruction* TriangularSolve(OpContext& c) {
  const TriangularSolveAttrs attrs = {
      c.Flag("left_side"), c.Flag("lower"), c.Flag("unit_diagonal"),
      c.Choice<TransposeA>("transpose_a", {"NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"}, /*first=*/1)};
  return c.b.Op(kTriangularSolve, c.operands(), attrs);
}

Instruction* Fft(OpContext& c) {
  const auto type = c.Choice<FftType>("fft_type", {"FFT", "IFFT", "RFFT", "IRFFT"});
  return c.b.Op(kFft, c.operands(), FftAttrs{type, c.Ints("fft_length")});
}

Instruction* Rng(OpContext& c) {
  const RngAttrs attrs = {
      c.Choice<Distribution>("rng_distribution", {"UNIFORM", "NORMAL"}, /*first=*/1)};
  return c.b.OpWithShape(kRng, c.ResultShape(0, c.operand(2)), c.operands().first(2), attrs);
}

Instruction* RngBitGenerator(OpContext& c) {
  const auto algorithm =
      c.Choice<RngAlgorithm>("rng_algorithm", {"DEFAULT", "THREE_FRY", "PHILOX"});
  return c.b.RngBitGenerator(algorithm, c.operand(0),
                             c.ResultShape(1, c.operand_count() > 1 ? c.operand(1) : nullptr));
}

}  // namespace hlojit::stablehlo
