// The checks that several shape rules share.

#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "hlojit/hlo/rules/rules.h"

namespace hlojit::rules {
namespace {

absl::Status TooLarge(const Shape& shape) {
  return InvalidArgument(shape.ToString(), " is too large: the limit is 2^56 bytes");
}

absl::Status CheckArrayShape(const Shape& shape) {
  if (shape.rank() > kMaxRank) {
    return InvalidArgument("an array has ", shape.rank(), " dimensions; the limit is ", kMaxRank);
  }
  if (shape.is_token() && shape.rank() > 0) return InvalidArgument("a token has no dimensions");
  // A zero counts as one, so that the strides of an empty array fit too.
  int64_t bytes = ByteWidth(shape.type());
  for (int64_t size : shape.dims()) {
    if (size < 0) return InvalidArgument(shape.ToString(), " has a negative dimension");
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes) || bytes > kMaxExtent) {
      return TooLarge(shape);
    }
  }
  const DimVector& layout = shape.layout();
  if (layout.empty()) return absl::OkStatus();
  if (layout.size() != shape.rank() || !CheckDims("layout", layout, shape.rank()).ok()) {
    return InvalidArgument("the layout ", List(layout), " must list each dimension of ",
                           shape.ToString(), " once");
  }
  return absl::OkStatus();
}

std::string Scalars(absl::Span<const ElementType> types) {
  return absl::StrJoin(types, ", ", [](std::string* text, ElementType type) {
    absl::StrAppend(text, Name(type), "[]");
  });
}

bool IsScalarLike(const Shape& shape, ElementType type) {
  return shape.is_scalar() && Compatible(shape.type(), type);
}

}  // namespace

absl::Status CheckShape(const Shape& shape) {
  if (!shape.is_tuple()) return CheckArrayShape(shape);
  if (shape.rank() > 0) return InvalidArgument("a tuple has no dimensions");
  int64_t bytes = 0;
  for (const Shape& element : shape.elements()) {
    HLOJIT_RETURN_IF_ERROR(CheckShape(element));
    bytes += element.byte_size();
    if (bytes > kMaxExtent) return TooLarge(shape);
  }
  return absl::OkStatus();
}

bool Compatible(const Shape& a, const Shape& b) {
  return Compatible(a.type(), b.type()) && a.dims() == b.dims() &&
         std::ranges::equal(a.elements(), b.elements(),
                            [](const Shape& x, const Shape& y) { return Compatible(x, y); });
}

ElementType Wider(ElementType a, ElementType b) {
  if (a == b) return a;
  const auto size = [](ElementType type) {
    return std::pair(BitWidth(type), IsFloat(type) ? FormatOf(type).exponent_bits : 0);
  };
  return size(b) > size(a) ? b : a;
}

Shape ArrayOrTuple(std::vector<Shape> arrays) {
  return arrays.size() == 1 ? std::move(arrays[0]) : Shape::Tuple(std::move(arrays));
}

Shape ArraysOf(const TypeVector& types, DimSpan dims) {
  std::vector<Shape> arrays;
  for (ElementType type : types) arrays.emplace_back(type, dims);
  return ArrayOrTuple(std::move(arrays));
}

std::string List(DimSpan values) { return absl::StrCat("{", absl::StrJoin(values, ","), "}"); }

std::string OperandName(const Instruction& op, int i) {
  const std::string& name = op.operand(i)->name();
  return name.empty() ? absl::StrCat("operand ", i) : name;
}

std::string Describe(const Instruction& op, int i) {
  return absl::StrCat(OperandName(op, i), " is ", op.operand(i)->shape().ToString());
}

absl::Status CheckOperandCount(const Instruction& op, int64_t count, absl::string_view which) {
  if (op.operand_count() == count) return absl::OkStatus();
  return InvalidArgument(Name(op.opcode()), " takes ", count, count == 1 ? " operand" : " operands",
                         which, ", but has ", op.operand_count());
}

absl::Status CheckMinOperandCount(const Instruction& op, int count) {
  if (op.operand_count() >= count) return absl::OkStatus();
  return InvalidArgument(Name(op.opcode()), " takes at least ", count,
                         count == 1 ? " operand" : " operands", ", but has ", op.operand_count());
}

absl::Status CheckDeclaredArray(const Instruction& op) {
  if (op.shape().is_array()) return CheckShape(op.shape());
  return InvalidArgument(Name(op.opcode()), " gives an array, but is declared as ",
                         op.shape().ToString());
}

absl::Status CheckAlike(const Instruction& op, int i, int j) {
  const Shape& a = op.operand(i)->shape();
  const Shape& b = op.operand(j)->shape();
  if (Compatible(a, b)) return absl::OkStatus();
  const absl::string_view name = Name(op.opcode());
  const int small = a.rank() < b.rank() ? i : j;
  const Shape& large = a.rank() < b.rank() ? b : a;
  const DimVector& small_dims = op.operand(small)->dims();
  std::string note;
  if (a.dims() == b.dims()) {
    note = absl::StrCat("\nnote: ", name, " does not convert; use ", a.ToString(), " convert(",
                        OperandName(op, j), ")");
  } else if (std::equal(small_dims.rbegin(), small_dims.rend(), large.dims().rbegin())) {
    const DimVector all = Sequence(large.rank());
    note = absl::StrCat("\nnote: ", name, " does not broadcast; use ", large.ToString(),
                        " broadcast(", OperandName(op, small),
                        "), dimensions=", List(DimSpan(all).last(small_dims.size())));
  }
  return InvalidArgument("operands of ", name, " differ: ", Describe(op, i), ", ", Describe(op, j),
                         note);
}

absl::Status CheckSameDims(const Instruction& op, int count) {
  for (int i = 1; i < count; ++i) {
    if (op.operand(i)->dims() != op.operand(0)->dims()) {
      return InvalidArgument("operands of ", Name(op.opcode()),
                             " differ in their dimensions: ", Describe(op, 0), ", ",
                             Describe(op, i));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckScalar(const Instruction& op, int i, ElementType type, absl::string_view role) {
  if (IsScalarLike(op.operand(i)->shape(), type)) return absl::OkStatus();
  return InvalidArgument(role, " of ", Name(op.opcode()), " must be ", Name(type), "[], but ",
                         Describe(op, i));
}

absl::Status CheckDims(absl::string_view key, DimSpan dims, int64_t rank) {
  for (auto d = dims.begin(); d != dims.end(); ++d) {
    if (*d < 0 || *d >= rank) {
      return InvalidArgument(key, "=", List(dims), " names dimension ", *d, " of an array of rank ",
                             rank);
    }
    if (std::find(dims.begin(), d, *d) != d) {
      return InvalidArgument(key, "=", List(dims), " names dimension ", *d, " twice");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckOneDim(const Instruction& op, DimSpan dims, int64_t rank) {
  if (dims.size() == 1) return CheckDims("dimensions", dims, rank);
  return InvalidArgument(Name(op.opcode()),
                         " works along one dimension, but has dimensions=", List(dims));
}

absl::Status CheckOnePerDim(const Instruction& op, absl::string_view key, size_t count) {
  if (count == op.operand(0)->shape().rank()) return absl::OkStatus();
  return InvalidArgument("`", key, "` of ", Name(op.opcode()),
                         " needs one entry for each dimension, but has ", count, " while ",
                         Describe(op, 0));
}

absl::Status CheckScalarParameters(const Instruction& op, const Computation& callee,
                                   absl::Span<const ElementType> types) {
  if (std::ranges::equal(callee.parameters(), types, IsScalarLike, &Instruction::shape)) {
    return absl::OkStatus();
  }
  const std::string taken =
      absl::StrJoin(callee.parameters(), ", ", [](std::string* text, const Instruction* parameter) {
        text->append(parameter->shape().ToString());
      });
  return InvalidArgument(Name(op.opcode()), " passes (", Scalars(types), ") to ", callee.name(),
                         ", which takes (", taken, ")");
}

absl::Status CheckReturnsPred(const Instruction& op, const Computation& callee) {
  if (IsScalarLike(callee.root()->shape(), ElementType::kPred)) return absl::OkStatus();
  return InvalidArgument(Name(op.opcode()), " needs pred[] from ", callee.name(),
                         ", which returns ", callee.root()->shape().ToString());
}

absl::StatusOr<TypeVector> CheckReducer(const Instruction& op, const Computation& callee,
                                        int count) {
  TypeVector types;
  for (int i = 0; i < 2 * count; ++i) types.push_back(op.operand(i % count)->type());
  HLOJIT_RETURN_IF_ERROR(CheckScalarParameters(op, callee, types));
  types.resize(count);
  const Shape& root = callee.root()->shape();
  const absl::Span<const Shape> results =
      count == 1 ? absl::MakeConstSpan(&root, 1) : absl::MakeConstSpan(root.elements());
  if (!std::ranges::equal(results, types, IsScalarLike)) {
    return InvalidArgument(Name(op.opcode()), " needs ", ArraysOf(types, {}).ToString(), " from ",
                           callee.name(), ", which returns ", root.ToString());
  }
  std::ranges::transform(results, types.begin(), &Shape::type);
  return types;
}

}  // namespace hlojit::rules
