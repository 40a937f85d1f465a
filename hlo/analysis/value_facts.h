// What fusion needs to know about a value before it looks at the value's users' loops.
#pragma once

#include <vector>

#include "hlojit/hlo/computation.h"

namespace hlojit {

// An op that computes nothing: it reads another array at some index, or is known from its index.
bool IsView(const Instruction& op);

// Whether the result is the operand's memory, or part of it, under another shape.
bool IsAlias(const Instruction& op);

struct ValueFacts {
  // An expression so short that computing it again costs less than storing and loading it.
  bool is_cheap = false;
  int ops = 0;          // In that expression.
  int full_inputs = 1;  // Its inputs that are as large as itself; 1 for any other value.

  // Of the memory that the value shares with its reshapes.
  bool is_overwritten = false;  // Some user would like to update it in place.
  int readers = 0;
};

// By instruction id.
std::vector<ValueFacts> FindValueFacts(const Computation& computation);

}  // namespace hlojit
