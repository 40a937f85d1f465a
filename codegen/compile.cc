#include "hlojit/codegen/compile.h"

#include "hlojit/codegen/translate.h"
#include "hlojit/hlo/status.h"

namespace hlojit {

absl::StatusOr<Executable> Compile(const Module& module, const CompileOptions& options) {
  HLOJIT_ASSIGN_OR_RETURN(Target target, FindTarget(options.cpu));
  HLOJIT_ASSIGN_OR_RETURN(Translation translation, Translate(module, std::move(target), options));
  return Load(std::move(translation), options);
}

}  // namespace hlojit
