#pragma once

#include <functional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "hlojit/runtime/host_calls.h"
#include "hlojit/tools/lab/wide/pair.h"

namespace hlojit {

// An array of the module, and what is computed beside it.
struct Shadowed {
  Instruction* real = nullptr;
  Instruction* shadow = nullptr;  // Null unless `real` holds floats or complex numbers.
  Instruction* low = nullptr;     // If the shadow is a wide::Pair, its low part, unless that is 0.

  // Indices and predicates stand for themselves.
  Instruction* ShadowOrReal() const { return shadow != nullptr ? shadow : real; }
  wide::Pair AsPair(Builder& b) const { return {{b, shadow}, low != nullptr ? Expr(b, low) : 0}; }
  void Set(wide::Pair pair) {
    shadow = pair.high.get();
    low = pair.low.get();
  }
};
using ShadowedArrays = std::vector<Shadowed>;

inline std::vector<Instruction*> Reals(const ShadowedArrays& arrays) {
  std::vector<Instruction*> reals;
  for (const Shadowed& x : arrays) reals.push_back(x.real);
  return reals;
}

// An instruction of the module, and what stands for its arrays. Tuples are flattened.
struct ShadowStep {
  const Instruction& op;
  ShadowedArrays operands;
  ShadowedArrays results;
};

// Makes an instruction that calls a pure function of the host's on these operands.
using HostCallBuilder = absl::FunctionRef<Instruction*(
    InstructionSpan operands, const Shape& result, std::function<void(const CustomCall&)>)>;

// The shadow of any narrower type is one f64 or c128 array.
inline bool NeedsPair(ElementType type) { return ComponentType(type) == ElementType::kF64; }

}  // namespace hlojit
