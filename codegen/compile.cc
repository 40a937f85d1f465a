#include "hlojit/codegen/compile.h"

#include "hlojit/hlo/status.h"

namespace hlojit {

absl::StatusOr<Executable> Compile(const Module&, const CompileOptions&) {
  return Unimplemented("there is no code generator yet; use --backend interpreter");
}

}  // namespace hlojit
