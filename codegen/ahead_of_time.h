// A module as an object file, for a program that links no compiler: docs/embedding.md.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "hlojit/codegen/compile.h"

namespace hlojit {

struct ObjectFile {
  std::string object;  // Position-independent.
  std::string header;  // For C and C++.
};

// `name` begins each of the header's names, and has to be a C identifier. `options.cpu` need not be
// able to run here. Fails as Compile does, and with Unimplemented on a host's custom call
// or a collective.
absl::StatusOr<ObjectFile> CompileAheadOfTime(const Module& module, absl::string_view name,
                                              const CompileOptions& options = {});

}  // namespace hlojit
