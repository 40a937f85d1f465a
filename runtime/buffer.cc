#include "hlojit/runtime/buffer.h"

#include <sys/mman.h>

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace hlojit {

absl::StatusOr<Buffer> AllocateBuffer(int64_t bytes) {
  constexpr int64_t kCacheLine = 64;
  constexpr int64_t kHugePage = 2 << 20;
  const bool is_large = bytes >= kHugePage;
  void* memory = nullptr;
  if (posix_memalign(&memory, is_large ? kHugePage : kCacheLine, std::max(bytes, kCacheLine))) {
    return absl::ResourceExhaustedError(
        absl::StrCat("out of memory: cannot allocate ", bytes, " bytes"));
  }
  // Only advice: where it is refused, small pages do.
  if (is_large) madvise(memory, bytes, MADV_HUGEPAGE);
  return Buffer(memory);
}

}  // namespace hlojit
