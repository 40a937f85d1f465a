#include "hlojit/tools/pjrt/settings.h"

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "hlojit/hlo/status.h"
#include "hlojit/tools/engine/interrupts.h"
#include "hlojit/tools/engine/pass_plugins.h"

namespace hlojit::pjrt {

absl::Status Settings::Set(absl::string_view name, absl::string_view value) {
  const auto require = [&](bool holds, absl::string_view kind) {
    return holds ? absl::OkStatus()
                 : InvalidArgument("the option ", name, " has to be ", kind, ", not '",
                                   absl::Utf8SafeCEscape(value), "'");
  };
  if (name == "hlojit_fast_math") {
    return require(absl::SimpleAtob(value, &fast_math), "true or false");
  }
  if (name == "hlojit_flush_subnormals") {
    return require(absl::SimpleAtob(value, &flush_subnormals), "true or false");
  }
  if (name == "hlojit_threads") {
    return require(absl::SimpleAtoi(value, &threads) && threads >= 0, "a count, or 0 for all");
  }
  if (name == "hlojit_dump_dir" || name == "hlojit_plugin") {
    (name == "hlojit_plugin" ? plugin : dump_dir) = std::string(value);
    return absl::OkStatus();
  }
  return InvalidArgument("No such compile option: '", absl::Utf8SafeCEscape(name),
                         "'\nnote: there are hlojit_fast_math, hlojit_flush_subnormals, "
                         "hlojit_threads, hlojit_dump_dir and hlojit_plugin");
}

absl::StatusOr<CompileOptions> Settings::ToOptions() const {
  CompileOptions options = {.threads = threads,
                            .fast_math = fast_math,
                            .flush_subnormals = flush_subnormals,
                            .pausable_loops = engine::HasInterruptCheck()};
  if (!plugin.empty()) {
    HLOJIT_ASSIGN_OR_RETURN(options.pipeline.extra_passes, engine::LoadPassPlugin(plugin));
  }
  return options;
}

}  // namespace hlojit::pjrt
