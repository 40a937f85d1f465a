// The bytes of a saved executable, and of a file in the cache.
#pragma once

#include <string>

#include "hlojit/codegen/link/image.h"

namespace hlojit {

// `program` has an image.
std::string WriteSaved(const CompiledProgram& program);

// Checks the bytes and trusts nothing in them. Returns whether
// they hold this build's code. If not, it reads only the image's inputs.
absl::StatusOr<bool> ReadSaved(absl::string_view bytes, CompiledProgram& program,
                               ProgramImage& image);

}  // namespace hlojit
