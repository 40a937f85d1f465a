#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "hlojit/codegen/compile.h"

namespace hlojit {

// The module and the options from which an executable was compiled: all that another build, or
// another processor, needs in order to compile it again.
class CompileInputs {
 public:
  CompileInputs() = default;
  CompileInputs(const Module& module, const CompileOptions& options,
                absl::Span<const Donation> donations);
  // From Serialize, of this release or an earlier one. It is read only when it is compiled.
  explicit CompileInputs(std::string bytes) : bytes_(std::move(bytes)) {}

  std::string Serialize() const;

  struct Contents {
    Module module;
    CompileOptions options;
  };
  // Of `host`, the options keep the thread count, the cache, the custom calls, `pausable_loops`,
  // and the extra passes that were used. Returns FailedPrecondition if one of those is
  // missing.
  absl::StatusOr<Contents> Read(const CompileOptions& host) const;

 private:
  std::shared_ptr<const Module> module_;  // If set, `bytes_` holds the rest.
  std::string bytes_;
};

}  // namespace hlojit
