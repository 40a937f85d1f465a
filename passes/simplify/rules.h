// The families of rules that Simplify applies, and what they share.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "hlojit/hlo/builder.h"
#include "hlojit/hlo/module.h"

namespace hlojit {

// False if an op that looks like plain data movement may do more: round to another float type, or
// carry a dynamic size. Such modules are left alone, so that no rule has to think of them.
bool CanSimplify(const Module& module);

// No rule is offered an instruction with an empty operand or result.
Instruction* SimplifyAlgebra(Instruction& instruction, Builder& b);
Instruction* SimplifyViews(Instruction& instruction, Builder& b);
Instruction* SimplifySlicing(Instruction& instruction, Builder& b);
Instruction* SimplifyIndexing(Instruction& instruction, Builder& b);

// Reductions, products and conditionals that amount to something plainer.
Instruction* SimplifyCompound(Instruction& instruction, Builder& b);

// A select between an array and an update of it.
Instruction* SimplifyGuardedUpdate(Instruction& select, Builder& b);

// Adds arrays that are mostly zeros by updating the total. This needs facts about the whole module.
absl::StatusOr<bool> AddSparseTermsInPlace(Module& module);

// Whether reading and writing so many elements of `array` is much cheaper than a pass over it.
inline bool IsSmallPart(int64_t elements, const Instruction& array) {
  constexpr int64_t kMinRatio = 4;
  constexpr int64_t kMinSize = 33;  // A few vectors are rewritten whole in any case.
  return array.shape().element_count() >= std::max(kMinSize, kMinRatio * elements);
}

// Evaluates instructions on constants, until it has spent what one compile can afford.
class ConstantFolder {
 public:
  absl::StatusOr<Instruction*> Fold(Instruction& instruction, Builder& b);

 private:
  int64_t elements_left_ = 1 << 18;
};

// Dimension i of `source` is dimension mapping[i] of the value.
struct BroadcastView {
  Instruction* source;
  DimVector mapping;
};
// A broadcast, or a reshape that only adds dimensions of size 1.
std::optional<BroadcastView> AsBroadcast(const Instruction& instruction);

// The constant starts of a dynamic slice or update, clamped as it would.
std::optional<DimVector> ConstantStarts(const Instruction& instruction);

}  // namespace hlojit
