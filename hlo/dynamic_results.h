// How results of a dynamic size leave a program.
//
// Lowering gives each such result room for its bound, with its elements first, dense and row-major
// at their true size, and zeros after them. It also adds a last result, the *sizes*: an s32 array
// of every dimension of every other result, in order.
#pragma once

#include <vector>

#include "hlojit/hlo/literal.h"
#include "hlojit/hlo/shape.h"

namespace hlojit {

// The results without the last, which is the sizes, and each at its true size.
std::vector<Literal> AtTrueSizes(std::vector<Literal> results);

// What a module that is declared to return `declared` gives, from the value of its lowered form.
Literal AsDeclared(const Shape& declared, const Literal& lowered);

}  // namespace hlojit
