#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "hlojit/codegen/compile.h"

namespace hlojit::pjrt {

// Our own options. A client has them for all its programs, and one program may change them.
struct Settings {
  bool fast_math = false;
  bool flush_subnormals = false;
  int threads = 0;
  std::string dump_dir;
  std::string plugin;

  // `name` is a member's, after "hlojit_". Returns InvalidArgument for any other, or a bad value.
  absl::Status Set(absl::string_view name, absl::string_view value);

  // Loads the plugin.
  absl::StatusOr<CompileOptions> ToOptions() const;
};

}  // namespace hlojit::pjrt
