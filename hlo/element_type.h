#pragma once

#include <cstdint>
#include <optional>

#include "absl/strings/string_view.h"

namespace hlojit {

// In memory an element takes a whole number of bytes. A type narrower than a byte sits in the low
// bits, with the high bits zero.
enum class ElementType : uint8_t {
#define HLOJIT_TYPE(name, text, number, kind, bits) k##name = number,
#include "hlojit/hlo/element_types.def"
#undef HLOJIT_TYPE
};

inline constexpr ElementType kAllElementTypes[] = {
#define HLOJIT_TYPE(name, ...) ElementType::k##name,
#include "hlojit/hlo/element_types.def"
#undef HLOJIT_TYPE
};

enum class TypeKind : uint8_t { kPred, kSigned, kUnsigned, kFloat, kComplex, kNoData };

absl::string_view Name(ElementType type);
std::optional<ElementType> ElementTypeNamed(absl::string_view name);
TypeKind KindOf(ElementType type);
int BitWidth(ElementType type);
// As a bitcast counts them: a pred takes a byte.
inline int StoredBitWidth(ElementType type) {
  return type == ElementType::kPred ? 8 : BitWidth(type);
}
inline int ByteWidth(ElementType type) { return (BitWidth(type) + 7) / 8; }

inline bool IsSigned(ElementType type) { return KindOf(type) == TypeKind::kSigned; }
inline bool IsUnsigned(ElementType type) { return KindOf(type) == TypeKind::kUnsigned; }
inline bool IsInteger(ElementType type) { return IsSigned(type) || IsUnsigned(type); }
inline bool IsFloat(ElementType type) { return KindOf(type) == TypeKind::kFloat; }
inline bool IsNarrowFloat(ElementType type) { return IsFloat(type) && BitWidth(type) < 32; }
inline bool IsComplex(ElementType type) { return KindOf(type) == TypeKind::kComplex; }

// `bits` is 2, 4, 8, 16, 32 or 64.
ElementType UnsignedType(int bits);
ElementType SignedType(int bits);
// f32 for c64 and f64 for c128; any other type is its own component.
ElementType ComponentType(ElementType type);

// The encoding of a float type; docs/numerics.md has the table.
struct FloatFormat {
  enum class Specials : uint8_t {
    kIeee,             // The top exponent holds the infinities and NaNs.
    kAllOnesNan,       // No infinity; NaN has every exponent and mantissa bit set.
    kNegativeZeroNan,  // No infinity and no -0, whose code is the one NaN.
    kNone,
  };
  int exponent_bits;
  int mantissa_bits;
  int bias;
  Specials specials;
  bool has_sign = true;  // Without one there is no zero either.
};
FloatFormat FormatOf(ElementType type);

}  // namespace hlojit
