// A Program as text, for people and for the tests in tests/files. docs/inspecting.md explains it.
#pragma once

#include <string>

#include "hlojit/codegen/plan/program.h"

namespace hlojit {

// Each step in order, with its stages, their loops, and why neighbours were kept apart.
std::string StepsText(const Program& program);

// Each piece of memory with the values that live in it, and then the totals.
std::string BuffersText(const Program& program);

}  // namespace hlojit
