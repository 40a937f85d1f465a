#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "hlojit/codegen/compile.h"
#include "hlojit/codegen/plan/target.h"

namespace hlojit {

// The file in CompileOptions::cache_dir for one compilation. It is named after all that the code
// depends on, so an entry is never stale. Without a cache, it finds nothing and stores nothing.
class CacheEntry {
 public:
  CacheEntry(const Module& module, const CompileOptions& options, const Target& target,
             absl::Span<const Donation> donations);

  // Empty if the file is missing or damaged.
  std::optional<Executable> Load(const CompileOptions& options) const;
  // Other processes see the whole file or none.
  absl::Status Store(const Executable& executable) const;

 private:
  std::string path_;
};

}  // namespace hlojit
