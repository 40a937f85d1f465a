#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "hlojit/codegen/compile.h"
#include "hlojit/hlo/module.h"

namespace hlojit {

// Calls `work` with options that also write each step into `folder`, unless that is empty;
// docs/inspecting.md lists the files. If `work` fails, the steps so far are kept.
absl::Status WithDump(const std::string& folder, const Module& input, CompileOptions options,
                      absl::FunctionRef<absl::Status(const CompileOptions&)> work);

}  // namespace hlojit
