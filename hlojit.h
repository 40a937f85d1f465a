// All that a host needs to read or build a module, compile it and run it: docs/embedding.md.
//
// Whatever input can cause comes back as an absl::Status; the library never exits or prints.
#pragma once

// IWYU pragma: begin_exports
#include "hlojit/codegen/compile.h"
#include "hlojit/codegen/saved.h"
#include "hlojit/hlo/builder.h"
#include "hlojit/hlo/parser.h"
#include "hlojit/hlo/printer.h"
#include "hlojit/hlo/proto.h"
#include "hlojit/hlo/stablehlo.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/check.h"
#include "hlojit/runtime/executable.h"
#include "hlojit/runtime/host_calls.h"
#include "hlojit/version.h"
// IWYU pragma: end_exports
