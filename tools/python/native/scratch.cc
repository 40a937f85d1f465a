#include "hlojit/tools/python/native/python.h"
// Python's header has to come first.
#include <utility>

#include "hlojit/tools/python/native/scratch.h"

namespace hlojit::python {

// A call that needs more does so much work that fresh pages add little to it.
constexpr int64_t kMaxSpareBytes = int64_t{64} << 20;

Scratch::Block& Scratch::Spare() {
  static auto* const spare = new Block;
  return *spare;
}

Scratch::Scratch(int64_t bytes) {
  if (Spare().bytes >= bytes) {
    std::swap(block_, Spare());
  } else {
    block_ = {Value(AllocateBuffer(bytes)), bytes};
  }
}

Scratch::~Scratch() {
  if (block_.bytes > Spare().bytes && block_.bytes <= kMaxSpareBytes) std::swap(block_, Spare());
}

}  // namespace hlojit::python
