#pragma once

#include "hlojit/hlo/instruction.h"

namespace hlojit {

// Whether a routine from the runtime computes `instruction`, rather than generated code. True for
// custom-call, fft and topk, and for all but the tiny and the odd dots and convolutions.
bool IsLibraryCall(const Instruction& instruction);

// Whether a convolution would be a library call if its result had the features last.
bool SuitsLibrary(const Instruction& convolution);

}  // namespace hlojit
