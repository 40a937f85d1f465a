#include "hlojit/hlo/status.h"

#include <stdexcept>

namespace hlojit::internal {

// An exception, so that the library neither prints nor exits: the host decides what a bug costs.
void CheckFailed(const char* file, int line, const char* condition) {
  throw std::logic_error(
      absl::StrCat("internal check failed at ", file, ":", line, ": ", condition));
}

}  // namespace hlojit::internal
