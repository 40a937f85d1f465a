// The phrases that the lab's reports share.
#pragma once

#include <string>
#include <vector>

#include "hlojit/lab/diagnose.h"

namespace hlojit {

InstructionPlace PlaceOf(const Instruction& op);

// "NAME (OPCODE, line N, FILE:LINE)", with what is known.
std::string Describe(const InstructionPlace& place);

// Sentences on the results' errors and on the first value that is not finite.
std::vector<std::string> Summarize(const Diagnosis& diagnosis);

// The first row is the heading. It has the instructions that lose most, or all.
std::vector<std::vector<std::string>> Tabulate(const Diagnosis& diagnosis, size_t max_rows);

// One sentence or more on each of the worst instructions.
std::vector<std::string> ListAdvice(const Diagnosis& diagnosis);

}  // namespace hlojit
