// Whole files in and out, for the tools. "-" is standard input or output.
#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace hlojit {

// `error`, as "PLACE: error: ...". One that has a place keeps it.
absl::Status ErrorIn(absl::string_view place, const absl::Status& error);

// A large file is mapped, so that only the parts which `use` looks at are read.
absl::Status ViewFile(const std::string& path, absl::FunctionRef<void(absl::string_view)> use);

struct OutputFile {
  std::string path;
  std::string contents;
};

// Replaces no file until all are written in full, under temporary names, which a failure or Ctrl-C
// removes. A pipe or a device is written directly.
absl::Status WriteFiles(absl::Span<const OutputFile> files);
absl::Status WriteFile(std::string path, std::string contents);

// Whether `path` is a regular file whose first bytes are `mark`.
bool BeginsWith(const std::string& path, absl::string_view mark);
// For a file whose name hlojit has chosen, and not the user: fails if something is there already
// that lacks the `mark` with which hlojit begins it. `remedy` completes "move it, or ...".
absl::Status CheckReplaceable(const std::string& path, absl::string_view mark,
                              absl::string_view remedy);

// With its parents, unless it exists.
absl::Status CreateFolder(const std::string& path);

}  // namespace hlojit
