// The phrases that the lab's reports share.
#pragma once

#include <string>
#include <vector>

#include "hlojit/lab/diagnose.h"

namespace hlojit {

using Table = std::vector<std::vector<std::string>>;

// "NAME (OPCODE, line N, FILE:LINE)", with what is known.
std::string Describe(const InstructionPlace& place);
// "FILE:LINE, in FUNCTION". The brief form has no folders.
std::string Describe(const SourceLine& source);
std::string DescribeBriefly(const SourceLine& source);

std::string ErrorText(double error);
std::string ShareText(double share);
std::string CauseText(const LineDiagnosis& line);
// Its advice, and what a run with the line exact has shown.
std::string AdviceText(const Diagnosis& diagnosis, const LineDiagnosis& line);

// Sentences on the results' errors, and on whether any line has to change.
std::vector<std::string> Summarize(const Diagnosis& diagnosis);
// Where and when, and from what operands.
std::vector<std::string> DescribeBirth(const NonFiniteBirth& birth);
// Sentences on what the figures leave out.
std::vector<std::string> ListCaveats(const Diagnosis& diagnosis);

std::string EscapeHtml(absl::string_view text);

}  // namespace hlojit
