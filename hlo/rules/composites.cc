// Shape rules of the ops that stand for a whole algorithm.

#include <algorithm>
#include <utility>
#include <vector>

#include "hlojit/hlo/rules/rules.h"

namespace hlojit::rules {
namespace {

using enum ElementType;

absl::Status CheckSquareMatrices(const Instruction& op) {
  const Shape& a = op.operand(0)->shape();
  if (a.rank() >= 2 && a.dim(a.rank() - 2) == a.dims().back() &&
      (IsFloat(a.type()) || IsComplex(a.type()))) {
    return absl::OkStatus();
  }
  return InvalidArgument(Name(op.opcode()), " takes square float or complex matrices, but ",
                         Describe(op, 0));
}

// What scan passes to its computation: one step of each input, then the carries.
absl::Status CheckScanParameters(const Instruction& op, int inputs, int64_t dim) {
  const Computation& step = *op.callee();
  if (step.parameters().size() != op.operand_count()) {
    return InvalidArgument("scan passes ", op.operand_count(), " arguments to ", step.name(),
                           ", which takes ", step.parameters().size());
  }
  for (int i = 0; i < op.operand_count(); ++i) {
    Shape passed = op.operand(i)->shape();
    if (i < inputs) {
      if (dim >= passed.rank() || passed.dim(dim) != op.operand(0)->shape().dim(dim)) {
        return InvalidArgument("the inputs of scan differ in dimension ", dim, ": ",
                               Describe(op, 0), ", ", Describe(op, i));
      }
      passed = passed.WithDims(Pick(passed.dims(), OtherDims(passed.rank(), {dim})));
    }
    if (step.parameter(i)->shape() != passed) {
      return InvalidArgument("scan passes ", passed.ToString(), " as parameter ", i, " of ",
                             step.name(), ", which is ", step.parameter(i)->shape().ToString());
    }
  }
  return absl::OkStatus();
}

}  // namespace

Inferred InferFft(const Instruction& op) {
  constexpr size_t kMaxFftRank = 3;
  const auto& [kind, lengths] = op.attrs<FftAttrs>();
  const Shape& operand = op.operand(0)->shape();
  const bool takes_real = kind == FftType::kRfft;
  if (takes_real ? operand.type() != kF32 && operand.type() != kF64 : !IsComplex(operand.type())) {
    return InvalidArgument("this fft takes ", takes_real ? "f32 or f64" : "c64 or c128", ", but ",
                           Describe(op, 0));
  }
  if (lengths.empty() || lengths.size() > std::min<size_t>(kMaxFftRank, operand.rank()) ||
      lengths.back() < 0) {
    return InvalidArgument("fft_length=", List(lengths), " must give the sizes of the last 1 to ",
                           kMaxFftRank, " dimensions: ", Describe(op, 0));
  }
  DimVector whole = operand.dims();
  std::copy(lengths.rbegin(), lengths.rend(), whole.rbegin());
  DimVector half = whole;  // The spectrum of a real signal is symmetric.
  half.back() = whole.back() == 0 ? 0 : whole.back() / 2 + 1;
  const DimVector& taken = kind == FftType::kIrfft ? half : whole;
  if (operand.dims() != taken) {
    return InvalidArgument("with fft_length=", List(lengths), " this fft takes ",
                           operand.WithDims(taken).ToString(), ", but ", Describe(op, 0));
  }
  if (takes_real) return Shape(operand.type() == kF32 ? kC64 : kC128, half);
  return Shape(kind == FftType::kIrfft ? ComponentType(operand.type()) : operand.type(), whole);
}

Inferred InferBatchNorm(const Instruction& op) {
  constexpr int kGradOutput = 4;
  const Shape& operand = op.operand(0)->shape();
  const int64_t feature_dim = op.attrs<BatchNormAttrs>().feature_dim;
  if (!IsFloat(operand.type())) {
    return InvalidArgument(Name(op.opcode()), " takes floats, but ", Describe(op, 0));
  }
  if (feature_dim < 0 || feature_dim >= operand.rank()) {
    return InvalidArgument("feature_index=", feature_dim, " is out of range: ", Describe(op, 0));
  }
  const Shape features = operand.WithDims({operand.dim(feature_dim)});
  for (int i = 1; i < op.operand_count(); ++i) {
    const Shape& taken = op.is(Opcode::kBatchNormGrad) && i == kGradOutput ? operand : features;
    if (!Compatible(op.operand(i)->shape(), taken)) {
      return InvalidArgument("operand ", i, " of ", Name(op.opcode()), " must be ",
                             taken.ToString(), ", but ", Describe(op, i));
    }
  }
  if (op.is(Opcode::kBatchNormInference)) return &operand;
  return Shape::Tuple({operand, features, features});
}

Inferred InferCholesky(const Instruction& op) {
  HLOJIT_RETURN_IF_ERROR(CheckSquareMatrices(op));
  return &op.operand(0)->shape();
}

Inferred InferTriangularSolve(const Instruction& op) {
  HLOJIT_RETURN_IF_ERROR(CheckSquareMatrices(op));
  const Shape& a = op.operand(0)->shape();
  const Shape& b = op.operand(1)->shape();
  const int64_t free_dim = a.rank() - (op.attrs<TriangularSolveAttrs>().left_side ? 1 : 2);
  DimVector dims = a.dims();
  if (b.rank() == a.rank()) dims[free_dim] = b.dim(free_dim);
  if (!Compatible(b, a.WithDims(dims))) {
    return InvalidArgument("the operands of triangular-solve may differ only in dimension ",
                           free_dim, ", but ", Describe(op, 0), " and ", Describe(op, 1));
  }
  return &b;
}

Inferred InferMap(const Instruction& op) {
  HLOJIT_RETURN_IF_ERROR(CheckMinOperandCount(op, 1));
  HLOJIT_RETURN_IF_ERROR(CheckSameDims(op, op.operand_count()));
  const Shape& operand = op.operand(0)->shape();
  const DimVector& dims = op.attrs<DimsAttrs>().dims;
  if (!dims.empty() && dims != Sequence(operand.rank())) {
    return InvalidArgument("map works on all dimensions in order, but has dimensions=", List(dims));
  }
  TypeVector types;
  for (const Instruction* each : op.operands()) types.push_back(each->type());
  HLOJIT_RETURN_IF_ERROR(CheckScalarParameters(op, *op.callee(), types));
  const Shape& element = op.callee()->root()->shape();
  if (!element.is_scalar()) {
    return InvalidArgument("map needs a scalar from ", op.callee()->name(), ", which returns ",
                           element.ToString());
  }
  return operand.WithType(element.type());
}

Inferred InferScan(const Instruction& op) {
  const auto& [dims, carries, is_reverse] = op.attrs<ScanAttrs>();
  if (carries < 0 || carries >= op.operand_count()) {
    return InvalidArgument("scan takes at least one input and then num_carries=", carries,
                           " carries, but has ", op.operand_count(), " operands");
  }
  const int inputs = op.operand_count() - static_cast<int>(carries);
  HLOJIT_RETURN_IF_ERROR(CheckOneDim(op, dims, op.operand(0)->shape().rank()));
  HLOJIT_RETURN_IF_ERROR(CheckScanParameters(op, inputs, dims[0]));
  const Shape& root = op.callee()->root()->shape();
  std::vector<Shape> results = root.is_tuple() ? root.elements() : std::vector{root};
  const int64_t outputs = std::ssize(results) - carries;
  const auto can_stack = [&](const Shape& s) { return s.is_array() && s.rank() >= dims[0]; };
  if (outputs < 0 || !std::all_of(results.begin(), results.begin() + outputs, can_stack) ||
      !std::ranges::equal(absl::MakeSpan(results).last(carries), op.operands().last(carries), {},
                          {}, &Instruction::shape)) {
    return InvalidArgument("scan needs one step of each output and then the carries from ",
                           op.callee()->name(), ", which returns ", root.ToString());
  }
  for (Shape& output : absl::MakeSpan(results).first(outputs)) {
    DimVector stacked = output.dims();
    stacked.insert(stacked.begin() + dims[0], op.operand(0)->shape().dim(dims[0]));
    output = output.WithDims(stacked);
  }
  return root.is_tuple() ? Shape::Tuple(std::move(results)) : results[0];
}

Inferred InferRng(const Instruction& op) {
  HLOJIT_RETURN_IF_ERROR(CheckDeclaredArray(op));
  const bool normal = op.attrs<RngAttrs>().distribution == Distribution::kNormal;
  if (normal ? !IsFloat(op.type()) : IsComplex(op.type())) {
    return InvalidArgument("rng cannot draw ", Name(op.type()), " from this distribution");
  }
  for (int i : {0, 1}) HLOJIT_RETURN_IF_ERROR(CheckScalar(op, i, op.type(), "each parameter"));
  return &op.shape();
}

Inferred InferRngBitGenerator(const Instruction& op) {
  const Shape& state = op.operand(0)->shape();
  const bool threefry = op.attrs<RngBitsAttrs>().algorithm == RngAlgorithm::kThreefry;
  if (state != Shape(kU64, {2}) && (threefry || state != Shape(kU64, {3}))) {
    return InvalidArgument("the state of ", threefry ? "rng_three_fry" : "rng_philox",
                           " must be u64[2]", threefry ? "" : " or u64[3]", ", but ",
                           Describe(op, 0));
  }
  const std::vector<Shape>& parts = op.shape().elements();
  if (parts.size() != 2 || parts[0] != state ||
      !(IsInteger(parts[1].type()) || IsFloat(parts[1].type()))) {
    return InvalidArgument("rng-bit-generator gives (", state.ToString(),
                           ", an array of integers or floats), but is declared as ",
                           op.shape().ToString());
  }
  return &op.shape();
}

Inferred InferRngState(const Instruction&) { return Shape(kU64, {2}); }

}  // namespace hlojit::rules
