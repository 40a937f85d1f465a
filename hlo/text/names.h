#pragma once

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "hlojit/hlo/instruction.h"

namespace hlojit::text {

// `hint` with what a name cannot hold replaced.
std::string CleanName(absl::string_view hint);

// A clean name for each hint, all different. The first of several equal hints keeps its name.
std::vector<std::string> UniqueNames(absl::Span<const absl::string_view> hints);
// The same for instructions; one without a name is called after its opcode and its origin.
std::vector<std::string> UniqueNames(InstructionSpan instructions);
std::vector<std::string> UniqueNames(ComputationSpan computations);

}  // namespace hlojit::text
