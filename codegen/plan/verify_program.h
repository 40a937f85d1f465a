#pragma once

#include "absl/status/status.h"
#include "hlojit/codegen/plan/program.h"

namespace hlojit {

// Checks what a Program promises, and returns an Internal error that names the first value for
// which it fails:
//
//  1. Each value is written, whole, before it is read, and is still in its buffer then. So are each
//     loop's state, each branch's results and the program's own.
//  2. Buffers that are alive at the same time do not overlap, and all lie inside their memory.
//  3. A stage writes over what it reads only if it reads each element before it writes there.
//  4. Stages of one kernel share a buffer only row by row.
//  5. Arguments and constants are never written. No kernel is given a buffer on the stack.
//  6. Side effects happen in the module's order.
absl::Status VerifyProgram(const Program& program);

}  // namespace hlojit
