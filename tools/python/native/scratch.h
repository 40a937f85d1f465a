#pragma once

#include <cstdint>

#include "hlojit/runtime/buffer.h"

namespace hlojit::python {

// One call's scratch memory. A program may hold thousands of executables, so none keeps its own:
// they share one spare block. Make and destroy it with the GIL held.
class Scratch {
 public:
  explicit Scratch(int64_t bytes);
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  void* data() const { return block_.buffer.get(); }

 private:
  struct Block {
    Buffer buffer;
    int64_t bytes = -1;
  };
  static Block& Spare();

  Block block_;
};

}  // namespace hlojit::python
