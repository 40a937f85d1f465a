#include "hlojit/passes/plugin.h"

#include <dlfcn.h>

#include <memory>

#include "absl/strings/match.h"
#include "hlojit/hlo/source.h"
#include "hlojit/hlo/status.h"

namespace hlojit {
namespace {

struct Close {
  void operator()(void* library) const { dlclose(library); }
};
using Library = std::unique_ptr<void, Close>;

absl::StatusOr<std::vector<Pass>> Load(const std::string& path) {
  // Given a bare name, the loader would search the system's folders instead of this one.
  const std::string file = absl::StrContains(path, '/') ? path : "./" + path;
  Library library(dlopen(file.c_str(), RTLD_NOW));
  const std::string error = library == nullptr ? dlerror() : "";
  // A symbol is most likely missing because the version differs, which is the better thing to say.
  if (library == nullptr) library.reset(dlopen(file.c_str(), RTLD_LAZY));
  const auto find = [&](const char* name) {
    return library == nullptr ? nullptr : dlsym(library.get(), name);
  };

  const auto* version = static_cast<const char*>(find("hlojit_plugin_version"));
  if (version != nullptr && absl::string_view(version) != HLOJIT_PLUGIN_VERSION) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the plugin was built for hlojit ", version, ", but this is " HLOJIT_PLUGIN_VERSION,
        "\nnote: build it again with this version's headers"));
  }
  if (!error.empty()) return InvalidArgument("cannot load the plugin: ", error);
  const auto* passes = static_cast<const PluginPasses*>(find("hlojit_plugin_passes"));
  if (version == nullptr || passes == nullptr) {
    return InvalidArgument("this library is not an hlojit plugin",
                           "\nnote: a plugin lists its passes with HLOJIT_PLUGIN");
  }
  [[maybe_unused]] const void* kept_open = library.release();  // The passes point into it.
  return std::vector<Pass>(passes->first, passes->first + passes->count);
}

}  // namespace

absl::StatusOr<std::vector<Pass>> LoadPlugin(const std::string& path) {
  absl::StatusOr<std::vector<Pass>> passes = Load(path);
  if (!passes.ok()) return Locate(passes.status(), SourceFile{path}, {});
  return passes;
}

}  // namespace hlojit
