#pragma once

#include "absl/status/statusor.h"
#include "hlojit/hlo/module.h"

namespace hlojit {

// Turns a convolution of a dilated input, as a transposed convolution or the gradient of a strided
// one is, into dense convolutions whose results interleave, so that no hole is multiplied.
absl::StatusOr<bool> SplitDilatedConvolutions(Module& module);

}  // namespace hlojit
