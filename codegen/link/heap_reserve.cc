#include "hlojit/codegen/link/heap_reserve.h"

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>

namespace hlojit {
namespace {

constexpr size_t kHugePage = 2 << 20;
// Address space only: a page takes memory once it is touched.
constexpr size_t kReserve = 4 * kHugePage;

// Keeps the compiler from removing an allocation that nothing uses.
char* Allocate(size_t bytes) {
  void* volatile block = std::malloc(bytes);
  return static_cast<char*>(block);
}

}  // namespace

HeapReserve::HeapReserve() {
  // Once glibc has unmapped a block, it takes smaller ones from the heap and keeps their room.
  std::free(Allocate(kReserve + kHugePage));
  char* block = Allocate(kReserve);
  if (block == nullptr) return;
  const size_t gap = kHugePage - reinterpret_cast<uintptr_t>(block) % kHugePage;
  madvise(block + gap, kReserve - kHugePage, MADV_HUGEPAGE);
  skipped_.reset(std::realloc(block, gap));
}

}  // namespace hlojit
