// Passes built outside the tree. A plugin is a shared library that lists them once:
//
//   HLOJIT_PLUGIN({"my-pass", MyPass, "What it does", 0, After("simplify", "why there")});
#pragma once

#include <iterator>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "hlojit/passes/pass.h"
#include "hlojit/version.h"

// The version has a symbol of its own, so that it can be read whatever else has changed.
#define HLOJIT_PLUGIN(...)                                                                        \
  extern "C" [[gnu::visibility("default")]] const char hlojit_plugin_version[] =                  \
      HLOJIT_PLUGIN_VERSION;                                                                      \
  static constexpr ::hlojit::Pass kHlojitPluginPasses[] = {__VA_ARGS__};                          \
  extern "C" [[gnu::visibility("default")]] const ::hlojit::PluginPasses hlojit_plugin_passes = { \
      kHlojitPluginPasses, std::size(kHlojitPluginPasses)}

namespace hlojit {

struct PluginPasses {
  const Pass* first;
  size_t count;
};

// The passes of the plugin in the file `path`, for PipelineOptions::extra_passes. It stays loaded
// for good. Returns FailedPrecondition if it was built with other headers than the program, which
// must export hlojit's symbols, as CMake's hlojit_enable_plugins(target) makes it do.
absl::StatusOr<std::vector<Pass>> LoadPlugin(const std::string& path);

}  // namespace hlojit
