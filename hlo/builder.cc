#include "hlojit/hlo/builder.h"

#include "hlojit/hlo/rules/infer_shape.h"
#include "hlojit/hlo/text/attr_syntax.h"

namespace hlojit {
namespace {

DimsAttrs Dims(DimSpan dims) { return {DimVector(dims.begin(), dims.end())}; }

std::vector<Instruction*> Join(InstructionSpan first, InstructionSpan second) {
  std::vector<Instruction*> all(first.begin(), first.end());
  all.insert(all.end(), second.begin(), second.end());
  return all;
}

}  // namespace

Builder Builder::NewComputation(std::string name) const {
  Builder builder(*module().AddComputation(std::move(name)));
  builder.origin_ = origin();
  return builder;
}

Computation* Builder::Finish(Instruction* root) {
  computation_->set_root(root);
  return computation_;
}

Instruction* Builder::Op(Opcode opcode, InstructionSpan operands, Attrs attrs,
                         ComputationSpan callees) {
  Instruction* added = OpWithShape(opcode, operands.empty() ? Shape() : operands[0]->shape(),
                                   operands, std::move(attrs), callees);
  if (absl::StatusOr<Shape> shape = InferShape(*added); shape.ok()) {
    added->set_shape(*std::move(shape));
  }
  return added;
}

Instruction* Builder::OpWithShape(Opcode opcode, Shape shape, InstructionSpan operands, Attrs attrs,
                                  ComputationSpan callees) {
  if (std::holds_alternative<NoAttrs>(attrs)) attrs = DefaultAttrs(opcode);
  Instruction* added =
      computation_->Add(opcode, std::move(shape), operands, std::move(attrs), callees);
  added->set_origin(origin());
  return added;
}

Instruction* Builder::Parameter(Shape shape, std::string name) {
  const ParameterAttrs attrs{static_cast<int64_t>(computation_->parameters().size())};
  Instruction* parameter = OpWithShape(Opcode::kParameter, std::move(shape), {}, attrs);
  parameter->set_name(std::move(name));
  return parameter;
}

Instruction* Builder::Constant(Literal value) {
  Shape shape = value.shape();
  return OpWithShape(Opcode::kConstant, std::move(shape), {}, ConstantAttrs{std::move(value)});
}

Instruction* Builder::Scalar(ElementType type, long double value) {
  return Constant(Literal::Scalar(type, value));
}

Instruction* Builder::Splat(const Shape& shape, long double value) {
  return Broadcast(Scalar(shape.type(), value), shape.dims());
}

Instruction* Builder::Iota(const Shape& shape, int64_t dim) {
  return OpWithShape(Opcode::kIota, shape, {}, IotaAttrs{dim});
}

Instruction* Builder::SplatLike(const Instruction* array, long double value) {
  return Splat(array->shape(), value);
}

Instruction* Builder::Elementwise(Opcode opcode, std::initializer_list<Operand> operands,
                                  Attrs attrs) {
  DimSpan dims;
  ElementType type = ElementType::kPred;
  for (const Operand& operand : operands) {
    if (operand.instruction == nullptr) continue;
    if (dims.empty()) dims = operand.instruction->dims();
    // The last, since a select's first operand is its pred.
    if (operand.instruction->shape().is_array()) type = operand.instruction->type();
  }
  // Such a select has nothing but its pred to take a type from.
  if (opcode == Opcode::kSelect && operands.begin()[1].instruction == nullptr &&
      operands.begin()[2].instruction == nullptr) {
    type = ElementType::kF32;
  }
  absl::InlinedVector<Instruction*, 3> arrays;
  for (const Operand& operand : operands) {
    Instruction* x = operand.instruction ? operand.instruction : Scalar(type, operand.number);
    arrays.push_back(x->shape().is_scalar() ? Broadcast(x, dims) : x);
  }
  return Op(opcode, arrays, std::move(attrs));
}

Instruction* Builder::Compare(Direction direction, Instruction* x, Operand y, CompareType type) {
  return Elementwise(Opcode::kCompare, {x, y}, CompareAttrs{direction, type});
}

Instruction* Builder::ReducePrecision(Instruction* x, int exponent_bits, int mantissa_bits) {
  return Op(Opcode::kReducePrecision, {x}, ReducePrecisionAttrs{exponent_bits, mantissa_bits});
}

Instruction* Builder::Convert(Instruction* x, ElementType type) {
  return x->type() == type ? x : OpWithShape(Opcode::kConvert, x->shape().WithType(type), {x});
}

Instruction* Builder::BitcastConvert(Instruction* x, ElementType type) {
  if (x->type() == type) return x;
  DimVector dims = x->dims();
  const int from = StoredBitWidth(x->type());
  const int to = StoredBitWidth(type);
  if (from > to && to > 0) dims.push_back(from / to);
  if (from < to && !dims.empty()) dims.pop_back();
  return OpWithShape(Opcode::kBitcastConvert, Shape(type, dims), {x});
}

Instruction* Builder::Reshape(Instruction* x, DimSpan dims) {
  if (DimSpan(x->dims()) == dims) return x;
  return OpWithShape(Opcode::kReshape, x->shape().WithDims(dims), {x});
}

Instruction* Builder::Transpose(Instruction* x, DimSpan permutation) {
  if (DimSpan(Sequence(x->shape().rank())) == permutation) return x;
  return Op(Opcode::kTranspose, {x}, Dims(permutation));
}

Instruction* Builder::Broadcast(Instruction* x, DimSpan dims, DimSpan mapping) {
  if (DimSpan(x->dims()) == dims && DimSpan(Sequence(x->shape().rank())) == mapping) return x;
  return OpWithShape(Opcode::kBroadcast, x->shape().WithDims(dims), {x}, Dims(mapping));
}

Instruction* Builder::Reverse(Instruction* x, DimSpan dims) {
  return Op(Opcode::kReverse, {x}, Dims(dims));
}

Instruction* Builder::Slice(Instruction* x, std::vector<SliceDim> dims) {
  return Op(Opcode::kSlice, {x}, SliceAttrs{std::move(dims)});
}

Instruction* Builder::SliceInDim(Instruction* x, int64_t dim, int64_t start, int64_t limit) {
  std::vector<SliceDim> dims;
  for (int64_t size : x->dims()) dims.push_back({0, size});
  if (dim >= 0 && dim < dims.size()) {
    dims[dim] = {start, limit};
  } else {
    dims.push_back({start, limit});  // One too many, which Verify reports.
  }
  return Slice(x, std::move(dims));
}

Instruction* Builder::Pad(Instruction* x, Instruction* value, std::vector<PadDim> dims) {
  return Op(Opcode::kPad, {x, value}, PadAttrs{std::move(dims)});
}

Instruction* Builder::Concatenate(InstructionSpan operands, int64_t dim) {
  return Op(Opcode::kConcatenate, operands, DimsAttrs{{dim}});
}

Instruction* Builder::DynamicSlice(Instruction* x, InstructionSpan starts, DimSpan sizes) {
  return Op(Opcode::kDynamicSlice, Join({x}, starts), DynamicSliceAttrs{Dims(sizes).dims});
}

Instruction* Builder::DynamicUpdateSlice(Instruction* x, Instruction* update,
                                         InstructionSpan starts) {
  return Op(Opcode::kDynamicUpdateSlice, Join({x, update}, starts));
}

Instruction* Builder::Dot(Instruction* lhs, Instruction* rhs, DotAttrs attrs) {
  return Op(Opcode::kDot, {lhs, rhs}, std::move(attrs));
}

Instruction* Builder::Reduce(Instruction* x, Instruction* init, DimSpan dims,
                             Computation* reducer) {
  return Op(Opcode::kReduce, {x, init}, Dims(dims), {reducer});
}

Computation* Builder::Reducer(Opcode opcode, ElementType type) const {
  Builder b = NewComputation(std::string(Name(opcode)));
  Instruction* x = b.Parameter(Shape(type), "x");
  Instruction* y = b.Parameter(Shape(type), "y");
  return b.Finish(b.Op(opcode, {x, y}));
}

Instruction* Builder::Convolution(Instruction* input, Instruction* kernel, ConvolutionAttrs attrs) {
  return Op(Opcode::kConvolution, {input, kernel}, std::move(attrs));
}

Instruction* Builder::Gather(Instruction* x, Instruction* indices, GatherAttrs attrs) {
  return Op(Opcode::kGather, {x, indices}, std::move(attrs));
}

Instruction* Builder::Scatter(Instruction* x, Instruction* indices, Instruction* updates,
                              ScatterAttrs attrs, Computation* combiner) {
  return Op(Opcode::kScatter, {x, indices, updates}, std::move(attrs), {combiner});
}

Instruction* Builder::Sort(InstructionSpan arrays, int64_t dim, Computation* comparator) {
  return Op(Opcode::kSort, arrays, SortAttrs{{dim}, /*is_stable=*/true}, {comparator});
}

Computation* Builder::Comparator(Direction direction, InstructionSpan arrays) const {
  Builder b = NewComputation("comparator");
  for (const Instruction* array : arrays) {
    b.Parameter(Shape(array->type()), "x");
    b.Parameter(Shape(array->type()), "y");
  }
  const InstructionSpan pairs = b.computation().parameters();
  return b.Finish(pairs.empty() ? b.Scalar(ElementType::kPred, 0)
                                : b.Compare(direction, pairs[0], pairs[1]));
}

Instruction* Builder::RngBitGenerator(RngAlgorithm algorithm, Instruction* state,
                                      const Shape& bits) {
  return OpWithShape(Opcode::kRngBitGenerator, Shape::Tuple({state->shape(), bits}), {state},
                     RngBitsAttrs{algorithm});
}

Instruction* Builder::Tuple(InstructionSpan elements) { return Op(Opcode::kTuple, elements); }

Instruction* Builder::GetTupleElement(Instruction* tuple, int64_t index) {
  if (tuple->is(Opcode::kTuple) && index >= 0 && index < tuple->operand_count()) {
    return tuple->operand(index);
  }
  // Not through Op, which would first copy the whole tuple's shape.
  const std::vector<Shape>& elements = tuple->shape().elements();
  const bool in_range = index >= 0 && index < elements.size();
  return OpWithShape(Opcode::kGetTupleElement, in_range ? elements[index] : Shape(), {tuple},
                     TupleIndexAttrs{index});
}

Instruction* Builder::Call(Computation* callee, InstructionSpan arguments) {
  return Op(Opcode::kCall, arguments, {}, {callee});
}

Instruction* Builder::While(Computation* condition, Computation* body, Instruction* init) {
  return Op(Opcode::kWhile, {init}, {}, {body, condition});
}

Instruction* Builder::Conditional(Instruction* predicate, Computation* on_true,
                                  Instruction* true_argument, Computation* on_false,
                                  Instruction* false_argument) {
  return Conditional(predicate, {on_true, on_false}, {true_argument, false_argument});
}

Instruction* Builder::Conditional(Instruction* index, ComputationSpan branches,
                                  InstructionSpan arguments) {
  return Op(Opcode::kConditional, Join({index}, arguments), {}, branches);
}

absl::StatusOr<ConvolutionDims> ConvolutionDimsNamed(absl::string_view labels) {
  Attrs attrs = ConvolutionAttrs();
  text::Scanner in(labels);
  text::ReadField(in, "dim_labels", attrs);
  if (!in.AtEnd()) in.Expected("the end of the labels");
  if (!in.ok()) return in.error();
  return std::get<ConvolutionAttrs>(attrs).dims;
}

}  // namespace hlojit
