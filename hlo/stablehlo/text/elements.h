// The numbers of MLIR text, alone and in tensors.
#pragma once

#include <cstdint>

#include "hlojit/hlo/stablehlo/program.h"
#include "hlojit/hlo/text/scanner.h"

namespace hlojit::stablehlo {

// The bits of a pred, an integer or a float.
uint64_t ReadElement(text::Scanner& in, ElementType type);

// What stands within `dense<...>`: one element for all, nested lists, or a string of hex digits.
Tensor ReadDenseElements(text::Scanner& in, const Shape& type);

// The digits of `"0x..."`, two for each byte.
absl::string_view ReadHexString(text::Scanner& in);
Tensor DecodeHex(text::Scanner& in, absl::string_view digits, const Shape& type);

}  // namespace hlojit::stablehlo
