#include "hlojit/hlo/element_type.h"

#include <array>

#include "hlojit/hlo/status.h"

namespace hlojit {
namespace {

struct TypeRow {
  const char* name;
  TypeKind kind;
  int bits;
};

constexpr auto kRows = [] {
  std::array<TypeRow, 64> rows{};
#define HLOJIT_TYPE(name, text, number, kind, bits) rows[number] = {text, TypeKind::kind, bits};
#include "hlojit/hlo/element_types.def"
#undef HLOJIT_TYPE
  return rows;
}();

const TypeRow& RowOf(ElementType type) { return kRows[static_cast<int>(type)]; }

ElementType TypeWith(TypeKind kind, int bits) {
  for (ElementType type : kAllElementTypes) {
    if (KindOf(type) == kind && BitWidth(type) == bits) return type;
  }
  HLOJIT_UNREACHABLE();
}

}  // namespace

absl::string_view Name(ElementType type) { return RowOf(type).name; }
TypeKind KindOf(ElementType type) { return RowOf(type).kind; }
int BitWidth(ElementType type) { return RowOf(type).bits; }

std::optional<ElementType> ElementTypeNamed(absl::string_view name) {
  for (ElementType type : kAllElementTypes) {
    if (Name(type) == name && type != ElementType::kTuple) return type;
  }
  return std::nullopt;
}

ElementType UnsignedType(int bits) { return TypeWith(TypeKind::kUnsigned, bits); }
ElementType SignedType(int bits) { return TypeWith(TypeKind::kSigned, bits); }

ElementType ComponentType(ElementType type) {
  return IsComplex(type) ? TypeWith(TypeKind::kFloat, BitWidth(type) / 2) : type;
}

FloatFormat FormatOf(ElementType type) {
  using enum ElementType;
  using enum FloatFormat::Specials;
  // clang-format off
  switch (type) {
    case kF64:           return {11, 52, 1023, kIeee};
    case kF32:           return {8, 23, 127, kIeee};
    case kBF16:          return {8, 7, 127, kIeee};
    case kF16:           return {5, 10, 15, kIeee};
    case kF8E5M2:        return {5, 2, 15, kIeee};
    case kF8E4M3:        return {4, 3, 7, kIeee};
    case kF8E3M4:        return {3, 4, 3, kIeee};
    case kF8E4M3FN:      return {4, 3, 7, kAllOnesNan};
    case kF8E4M3FNUZ:    return {4, 3, 8, kNegativeZeroNan};
    case kF8E4M3B11FNUZ: return {4, 3, 11, kNegativeZeroNan};
    case kF8E5M2FNUZ:    return {5, 2, 16, kNegativeZeroNan};
    case kF8E8M0FNU:     return {8, 0, 127, kAllOnesNan, /*has_sign=*/false};
    case kF4E2M1FN:      return {2, 1, 1, kNone};
    default:             HLOJIT_UNREACHABLE();
  }
  // clang-format on
}

}  // namespace hlojit
