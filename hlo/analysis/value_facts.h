// What fusion needs to know about a value before it looks at the value's users' loops.
#pragma once

#include <vector>

#include "hlojit/hlo/computation.h"

namespace hlojit {

// An op that computes nothing: it reads another array at some index, or is known from its index.
bool IsView(const Instruction& op);

// Whether the result is the operand's memory, or part of it, under another shape.
bool IsAlias(const Instruction& op);

// Whether it is an elementwise op that takes many times as long as an addition.
bool IsSlow(const Instruction& op);

// Whether anything can see element `index` of the tuple that `op` gives.
bool IsResultUsed(const Instruction& op, int index);

// Whether the user would like to update its operand in place.
bool Overwrites(const Use& use);

// A variadic reduction whose only use picks one result is fused as a single op with that pick.
bool IsSolePick(const Instruction& op);

// Whether generated code computes the op, so that it can be a member of a fusion.
bool IsGenerated(const Instruction& op);

// The arrays that the elementwise expression under `roots` is made from. The search is bounded, so
// some may be elementwise too.
std::vector<Instruction*> ElementwiseLeaves(InstructionSpan roots);

struct ValueFacts {
  // An expression so short that computing it again costs less than storing and loading it.
  bool is_cheap = false;
  int ops = 0;          // In that expression.
  int full_inputs = 1;  // Its inputs that are as large as itself; 1 for any other value.

  int chain = 0;  // The longest run of elementwise ops on arrays that ends in this value.

  // An array that is too large to store, yet is made from far smaller ones by a short expression,
  // as the distances between all pairs of points are.
  bool is_expansion = false;

  // Of the memory that the value shares with its reshapes.
  bool is_overwritten = false;  // Some user would like to update it in place.
  int readers = 0;
};

// By instruction id.
std::vector<ValueFacts> FindValueFacts(const Computation& computation);

}  // namespace hlojit
