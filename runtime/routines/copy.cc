#include "hlojit/runtime/routines/copy.h"

#include <cstring>

namespace hlojit {

void hlojit_copy(void* const* buffers, int64_t begin, int64_t end, const StageEnvironment*) {
  std::memcpy(static_cast<char*>(buffers[1]) + begin, static_cast<const char*>(buffers[0]) + begin,
              end - begin);
}

}  // namespace hlojit
