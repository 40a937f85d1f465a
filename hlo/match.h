// Patterns shaped like the graph that they match:
//
//   Instruction* x = nullptr;
//   if (Match(root, m::Multiply(m::Any(&x), m::Splat(1)))) return x;
//
// Every op has a pattern under its name in the opcode table. With no operand patterns it accepts
// any operands, and a commutative op tries both orders. A pattern is any function from
// `Instruction&` to bool, so a lambda can stand anywhere. Captures mean nothing after a failure.
#pragma once

#include <cmath>
#include <optional>

#include "hlojit/hlo/instruction.h"

namespace hlojit {

template <typename Pattern>
bool Match(Instruction& instruction, const Pattern& pattern) {
  return pattern(instruction);
}

// The value of every element, if `instruction` is a real scalar constant or a broadcast of one.
std::optional<long double> SplatValue(const Instruction& instruction);

namespace m {

inline auto Any(Instruction** capture = nullptr) {
  return [capture](Instruction& instruction) {
    if (capture != nullptr) *capture = &instruction;
    return true;
  };
}

// Captures what `pattern` matches.
template <typename Pattern>
auto As(Instruction** capture, Pattern pattern) {
  return
      [=](Instruction& instruction) { return pattern(instruction) && Any(capture)(instruction); };
}

// The instruction that a pattern further left has captured.
inline auto Same(Instruction* const* captured) {
  return [captured](Instruction& instruction) { return &instruction == *captured; };
}

template <typename... Patterns>
auto AnyOf(Patterns... patterns) {
  return [=](Instruction& instruction) { return (patterns(instruction) || ...); };
}

template <typename Pattern>
auto OneUse(Pattern pattern) {
  return [=](Instruction& instruction) {
    return instruction.uses().size() == 1 && pattern(instruction);
  };
}

// Every element is exactly `value`. The two zeros of a float type differ.
inline auto Splat(long double value) {
  return [value](Instruction& instruction) {
    const std::optional<long double> found = SplatValue(instruction);
    return found == value &&
           (!IsFloat(instruction.type()) || std::signbit(*found) == std::signbit(value));
  };
}

template <typename... Patterns>
auto Op(Opcode opcode, Patterns... operands) {
  return [=](Instruction& instruction) {
    if (!instruction.is(opcode)) return false;
    if constexpr (sizeof...(operands) == 0) {
      return true;
    } else {
      if (instruction.operand_count() != sizeof...(operands)) return false;
      int i = 0;
      if ((operands(*instruction.operand(i++)) && ...)) return true;
      i = sizeof...(operands);
      return instruction.has(kCommutative) && (operands(*instruction.operand(--i)) && ...);
    }
  };
}

#define HLOJIT_OP(name, ...)                 \
  template <typename... Patterns>            \
  auto name(Patterns... operands) {          \
    return Op(Opcode::k##name, operands...); \
  }
#include "hlojit/hlo/opcodes.def"
#undef HLOJIT_OP

}  // namespace m
}  // namespace hlojit
