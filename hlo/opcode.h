#pragma once

#include <cstdint>
#include <optional>

#include "absl/strings/string_view.h"

namespace hlojit {

enum class Opcode : uint8_t {
#define HLOJIT_OP(name, ...) k##name,
#include "hlojit/hlo/opcodes.def"
#undef HLOJIT_OP
};

inline constexpr Opcode kAllOpcodes[] = {
#define HLOJIT_OP(name, ...) Opcode::k##name,
#include "hlojit/hlo/opcodes.def"
#undef HLOJIT_OP
};

// Passes ask for a trait instead of listing opcodes.
enum Trait : uint32_t {
  kElementwise = 1 << 0,  // Result element i depends on element i of each operand alone.
  kCommutative = 1 << 1,
  kTranscendental = 1 << 2,  // On floats, within a bound of the exact result: no fixed bits.
  kMovesData = 1 << 3,
  kExpanded = 1 << 4,  // Lowering rewrites it; the evaluator and the emitter never see it.
  kSideEffect = 1 << 5,
  kCollective = 1 << 6,  // Depends on the other devices, or on which device this is.

  // The operand types that an elementwise op takes.
  kOnPred = 1 << 7,
  kOnIntegers = 1 << 8,
  kOnFloats = 1 << 9,
  kOnComplex = 1 << 10,
  kOnAnyType = kOnPred | kOnIntegers | kOnFloats | kOnComplex,
};

inline constexpr int kVariadic = -1;

absl::string_view Name(Opcode opcode);
std::optional<Opcode> OpcodeNamed(absl::string_view name);
// The number of operands, or kVariadic.
int Arity(Opcode opcode);
bool Has(Opcode opcode, Trait trait);

}  // namespace hlojit
