#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "hlojit/codegen/plan/target.h"

namespace hlojit {

using Symbols = std::vector<std::pair<std::string, const void*>>;

struct LoadedCode {
  void* entry;
  std::shared_ptr<const void> owner;  // Frees the code.
};

// Links object files into this process and finds `entry`. They may refer to each other, to
// `symbols`, and to the maths and memory functions that LLVM and the ElementEmitter call.
absl::StatusOr<LoadedCode> LoadObjects(const std::vector<std::string>& objects,
                                       const Symbols& symbols, const std::string& entry,
                                       const Target& target);

}  // namespace hlojit
