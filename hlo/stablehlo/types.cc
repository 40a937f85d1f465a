#include "hlojit/hlo/stablehlo/types.h"

#include <algorithm>

#include "hlojit/hlo/integers.h"
#include "hlojit/hlo/status.h"
#include "hlojit/hlo/text/parsed_instruction.h"

namespace hlojit::stablehlo {
namespace {

using enum ElementType;

// Bits are packed from the lowest, but some writers give each a byte. Only the size tells which.
absl::StatusOr<Tensor> DecodeBits(const Shape& type, const Literal& bytes) {
  const int64_t size = bytes.shape().element_count();
  const int64_t count = type.element_count();
  if (size == 1 && (bytes.Bits(0) == 0 || bytes.Bits(0) == 0xFF || count > 8)) {
    return Tensor{type, Literal::Scalar(kPred, bytes.Bits(0) != 0)};
  }
  if (size != count && size != CeilDiv(count, 8)) {
    return InvalidArgument(size, " bytes cannot be the data of ", type.ToString());
  }
  Literal value(type);
  std::byte* flags = value.mutable_data();
  for (int64_t i = 0; i < count; ++i) {
    flags[i] = size == count ? std::byte{bytes.data()[i] != std::byte{0}}
                             : bytes.data()[i / 8] >> i % 8 & std::byte{1};
  }
  return Tensor{type, std::move(value)};
}

}  // namespace

absl::StatusOr<Shape> ComplexOf(const Shape& component) {
  if (component == Shape(kF32)) return Shape(kC64);
  if (component == Shape(kF64)) return Shape(kC128);
  return Unimplemented("a complex number's parts are f32 or f64, not ", component.ToString());
}

absl::StatusOr<Shape> TensorOf(const Shape& element, DimSpan dims, DimSpan bounds) {
  if (!element.is_scalar()) return InvalidArgument("a tensor cannot hold ", element.ToString());
  if (!bounds.empty() && bounds.size() != dims.size()) {
    return InvalidArgument("a tensor of rank ", dims.size(), " has ", bounds.size(), " bounds");
  }
  DimVector sizes(dims.begin(), dims.end());
  for (size_t d = 0; d < bounds.size(); ++d) {
    if (sizes[d] == kUnknownSize) sizes[d] = bounds[d];
  }
  Shape type = element.WithDims(sizes);
  HLOJIT_RETURN_IF_ERROR(text::CheckLimits(AtItsSmallest(type)));
  for (int64_t d = 0; d < type.rank(); ++d) type.set_dynamic(d, sizes[d] != dims[d]);
  return type;
}

absl::StatusOr<Shape> TupleOf(std::vector<Shape> elements) {
  Shape type = Shape::Tuple(std::move(elements));
  HLOJIT_RETURN_IF_ERROR(text::CheckLimits(AtItsSmallest(type)));
  return type;
}

bool HasUnknownSize(const Shape& type) {
  return std::ranges::count(type.dims(), kUnknownSize) > 0 ||
         std::ranges::any_of(type.elements(), HasUnknownSize);
}

Shape AtItsSmallest(const Shape& type) {
  if (type.is_tuple()) {
    std::vector<Shape> elements;
    for (const Shape& element : type.elements()) elements.push_back(AtItsSmallest(element));
    return Shape::Tuple(std::move(elements));
  }
  DimVector dims = type.dims();
  std::ranges::replace(dims, kUnknownSize, 0);
  return type.WithDims(dims);
}

bool Fits(const Shape& actual, const Shape& type) {
  const auto size_fits = [](int64_t size, int64_t declared) {
    return declared == kUnknownSize || size == declared;
  };
  return actual.type() == type.type() &&
         std::ranges::equal(actual.dims(), type.dims(), size_fits) &&
         std::ranges::equal(actual.elements(), type.elements(), Fits);
}

absl::StatusOr<Tensor> DecodeTensor(const Shape& type, int64_t size,
                                    absl::FunctionRef<void(std::byte*)> fill) {
  if (!type.is_array() || HasUnknownSize(type)) {
    return InvalidArgument("a constant is a tensor of known size, not ", type.ToString());
  }
  const bool is_bits = type.type() == kPred;
  if (!is_bits && size != type.byte_size() && size != ByteWidth(type.type())) {
    return InvalidArgument(size, " bytes cannot be the data of ", type.ToString());
  }
  Literal value(is_bits                    ? Shape(kU8, {size})
                : size == type.byte_size() ? type
                                           : Shape(type.type()));
  fill(value.mutable_data());
  if (is_bits) return DecodeBits(type, value);
  if (BitWidth(type.type()) < 8) {
    for (int64_t i = 0; i < size; ++i) value.SetBits(i, value.Bits(i));  // Clears the unused bits.
  }
  return Tensor{type, std::move(value)};
}

}  // namespace hlojit::stablehlo
