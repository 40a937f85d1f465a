#include "hlojit/codegen/compile.h"

#include "hlojit/codegen/link/cache.h"
#include "hlojit/codegen/link/find_target.h"
#include "hlojit/codegen/translate.h"
#include "hlojit/hlo/exceptions_to_status.h"
#include "hlojit/hlo/status.h"

namespace hlojit {

absl::StatusOr<Executable> Compile(const Module& module, const CompileOptions& options) {
  return ExceptionsToStatus([&]() -> absl::StatusOr<Executable> {
    HLOJIT_ASSIGN_OR_RETURN(Target target, FindTarget(options.cpu));
    HLOJIT_ASSIGN_OR_RETURN(const CacheEntry cache, CacheEntry::For(module, target, options));
    if (std::optional<Executable> cached = cache.Load(options)) return *std::move(cached);
    HLOJIT_ASSIGN_OR_RETURN(Translation translation, Translate(module, std::move(target), options));
    HLOJIT_ASSIGN_OR_RETURN(Executable executable, Load(std::move(translation), options));
    HLOJIT_RETURN_IF_ERROR(cache.Store(executable));
    return executable;
  });
}

}  // namespace hlojit
