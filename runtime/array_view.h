// Views of the caller's arrays, which are dense, row-major, and aligned to their element.
#pragma once

#include <complex>
#include <cstdint>
#include <iterator>
#include <type_traits>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "hlojit/hlo/shape.h"
#include "hlojit/hlo/status.h"
#include "hlojit/runtime/half_floats.h"

namespace hlojit {

// `value` is the element type that T stands for. Specialize it for a class of your own, such as
// another library's 16-bit float.
template <typename T>
struct ElementTypeOf;

template <ElementType type>
using ElementTypeIs = std::integral_constant<ElementType, type>;
// clang-format off
template <> struct ElementTypeOf<bool> : ElementTypeIs<ElementType::kPred> {};
template <> struct ElementTypeOf<int8_t> : ElementTypeIs<ElementType::kS8> {};
template <> struct ElementTypeOf<int16_t> : ElementTypeIs<ElementType::kS16> {};
template <> struct ElementTypeOf<int32_t> : ElementTypeIs<ElementType::kS32> {};
template <> struct ElementTypeOf<int64_t> : ElementTypeIs<ElementType::kS64> {};
template <> struct ElementTypeOf<uint8_t> : ElementTypeIs<ElementType::kU8> {};
template <> struct ElementTypeOf<uint16_t> : ElementTypeIs<ElementType::kU16> {};
template <> struct ElementTypeOf<uint32_t> : ElementTypeIs<ElementType::kU32> {};
template <> struct ElementTypeOf<uint64_t> : ElementTypeIs<ElementType::kU64> {};
template <> struct ElementTypeOf<BFloat16> : ElementTypeIs<ElementType::kBF16> {};
template <> struct ElementTypeOf<Float16> : ElementTypeIs<ElementType::kF16> {};
template <> struct ElementTypeOf<float> : ElementTypeIs<ElementType::kF32> {};
template <> struct ElementTypeOf<double> : ElementTypeIs<ElementType::kF64> {};
template <> struct ElementTypeOf<std::complex<float>> : ElementTypeIs<ElementType::kC64> {};
template <> struct ElementTypeOf<std::complex<double>> : ElementTypeIs<ElementType::kC128> {};
// clang-format on

// Owns nothing. `Void` is `void` or `const void`.
template <typename Void>
struct BasicArrayView {
  template <typename T>
  using Element = std::conditional_t<std::is_const_v<Void>, const T, T>;

  // Untyped memory that holds `shape`.
  BasicArrayView(Shape shape, Void* data) : shape(std::move(shape)), data(data) {}

  // `{matrix, {2, 3}}`, or `{&scalar, {}}`.
  template <typename T>
  BasicArrayView(T* data, DimSpan dims)
      : shape(ElementTypeOf<std::remove_const_t<T>>::value, dims), data(data) {}

  // A vector, span or array. It fits any dimensions that have so many elements.
  template <typename Range>
    requires requires(Range& range) { static_cast<Void*>(std::data(range)); }
  BasicArrayView(Range&& range)  // NOLINT(*-explicit-constructor, *-forwarding-reference-overload)
      : BasicArrayView(std::data(range), {static_cast<int64_t>(std::size(range))}) {
    is_flat = true;
  }

  // Returns InvalidArgument unless T stands for the element type.
  template <typename T>
  absl::StatusOr<absl::Span<Element<T>>> As() const {
    if (shape.type() != ElementTypeOf<T>::value) {
      return InvalidArgument("expected an array of ", Name(ElementTypeOf<T>::value), ", found ",
                             shape.ToString());
    }
    return absl::Span<Element<T>>(static_cast<Element<T>*>(data), shape.element_count());
  }

  Shape shape;
  Void* data;
  bool is_flat = false;  // `shape` gives only the type and the number of elements.
};

using ArrayView = BasicArrayView<const void>;
using MutableArrayView = BasicArrayView<void>;

}  // namespace hlojit
