#include "hlojit/tools/engine/pass_plugins.h"

#include <dlfcn.h>

#include "hlojit/passes/plugin.h"

namespace hlojit::engine {

absl::StatusOr<std::vector<Pass>> LoadPassPlugin(const std::string& path) {
  // A plugin looks for hlojit's symbols among the process's global ones, so ours join those. If
  // that fails, LoadPlugin names one that is missing.
  if (Dl_info engine = {}; dladdr(reinterpret_cast<void*>(&LoadPassPlugin), &engine) != 0) {
    dlopen(engine.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  }
  return LoadPlugin(path);
}

}  // namespace hlojit::engine
