#pragma once

#include <cstdlib>
#include <memory>

namespace hlojit {

// Readies this thread's heap for the few megabytes that LLVM is about to allocate in small pieces.
// Otherwise the heap grows a page at a time, with a fault and often a system call for each, and
// that is a fifth of a small compilation. It is only a hint, which other allocators than glibc's
// may ignore.
class HeapReserve {
 public:
  HeapReserve();

 private:
  // The rest of the heap's current huge page, which small pages back already.
  std::unique_ptr<void, decltype(&std::free)> skipped_{nullptr, std::free};
};

}  // namespace hlojit
