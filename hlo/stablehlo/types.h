// MLIR's types as Shapes, whose sizes may be kUnknownSize, and MLIR's encoding of a tensor's data.
#pragma once

#include <cstddef>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "hlojit/hlo/stablehlo/program.h"

namespace hlojit::stablehlo {

struct TypeRow {
  ElementType type;
  absl::string_view text;
  int vhlo_code;    // Complex types have none of their own.
  int export_code;  // In a jax.export file.
};
inline constexpr int kNoCode = -1;
inline constexpr TypeRow kTypeRows[] = {
    {ElementType::kF32, "f32", 4, 10},
    {ElementType::kF64, "f64", 5, 11},
    {ElementType::kPred, "i1", 0, 0},
    {ElementType::kS32, "i32", 13, 3},
    {ElementType::kS64, "i64", 14, 4},
    {ElementType::kS64, "index", 9, kNoCode},
    {ElementType::kS2, "i2", 31, kNoCode},
    {ElementType::kS4, "i4", 10, 15},
    {ElementType::kS8, "i8", 11, 1},
    {ElementType::kS16, "i16", 12, 2},
    {ElementType::kU2, "ui2", 32, kNoCode},
    {ElementType::kU4, "ui4", 15, 16},
    {ElementType::kU8, "ui8", 16, 5},
    {ElementType::kU16, "ui16", 17, 6},
    {ElementType::kU32, "ui32", 18, 7},
    {ElementType::kU64, "ui64", 19, 8},
    {ElementType::kF4E2M1FN, "f4E2M1FN", 37, 26},
    {ElementType::kF8E3M4, "f8E3M4", 36, 24},
    {ElementType::kF8E4M3, "f8E4M3", 35, 23},
    {ElementType::kF8E4M3FN, "f8E4M3FN", 6, 18},
    {ElementType::kF8E4M3FNUZ, "f8E4M3FNUZ", 27, 19},
    {ElementType::kF8E4M3B11FNUZ, "f8E4M3B11FNUZ", 29, 17},
    {ElementType::kF8E5M2, "f8E5M2", 7, 20},
    {ElementType::kF8E5M2FNUZ, "f8E5M2FNUZ", 28, 21},
    {ElementType::kF8E8M0FNU, "f8E8M0FNU", 40, 25},
    {ElementType::kBF16, "bf16", 2, 14},
    {ElementType::kF16, "f16", 3, 9},
    {ElementType::kC64, "complex<f32>", kNoCode, 12},
    {ElementType::kC128, "complex<f64>", kNoCode, 13},
};

// Null if no row has that value in the column.
template <typename Column, typename T>
const TypeRow* FindType(Column TypeRow::* column, const T& value) {
  const TypeRow* row = std::ranges::find(kTypeRows, value, column);
  return row != std::end(kTypeRows) ? row : nullptr;
}

absl::StatusOr<Shape> ComplexOf(const Shape& component);
// An unknown size that has a bound becomes one of HLO's dynamic sizes. `bounds` may be empty.
absl::StatusOr<Shape> TensorOf(const Shape& element, DimSpan dims, DimSpan bounds);
absl::StatusOr<Shape> TupleOf(std::vector<Shape> elements);

bool HasUnknownSize(const Shape& type);
// With 0 for each unknown size.
Shape AtItsSmallest(const Shape& type);
// Whether `actual` is `type` with some size in the place of each unknown one.
bool Fits(const Shape& actual, const Shape& type);

// A tensor from `size` bytes of data, which `fill` writes to the place where they will stay.
absl::StatusOr<Tensor> DecodeTensor(const Shape& type, int64_t size,
                                    absl::FunctionRef<void(std::byte*)> fill);

}  // namespace hlojit::stablehlo
