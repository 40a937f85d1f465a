// The C header that goes with an object file.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "hlojit/runtime/compiled_program.h"

namespace hlojit {

// Each header begins with this.
inline constexpr absl::string_view kModelHeaderMark = "// Written by hlojit";

absl::Status CheckModelName(absl::string_view name);

// Of the object's hlojit_aot_model.
std::string ModelSymbol(absl::string_view name);

std::string ModelHeader(absl::string_view name, const CompiledProgram& program,
                        absl::string_view cpu);

}  // namespace hlojit
