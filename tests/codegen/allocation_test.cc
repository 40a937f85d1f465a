// Counts allocations by standing in for glibc's allocator, which a sanitizer does too.
#include <gtest/gtest.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <vector>

#include "hlojit/codegen/compile.h"
#include "hlojit/hlo/parser.h"

#ifndef __has_feature
#define __has_feature(feature) 0  // NOLINT(bugprone-reserved-identifier)
#endif
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) && \
    !__has_feature(address_sanitizer) && !__has_feature(thread_sanitizer)

static std::atomic<int64_t> allocations = 0;

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_memalign(size_t alignment, size_t size);

void* malloc(size_t size) noexcept {
  ++allocations;
  return __libc_malloc(size);
}
void* calloc(size_t count, size_t size) noexcept {
  ++allocations;
  return __libc_calloc(count, size);
}
void* aligned_alloc(size_t alignment, size_t size) noexcept {
  ++allocations;
  return __libc_memalign(alignment, size);
}
int posix_memalign(void** memory, size_t alignment, size_t size) noexcept {
  *memory = aligned_alloc(alignment, size);
  return *memory != nullptr ? 0 : ENOMEM;
}
}
// NOLINTEND(bugprone-reserved-identifier)

namespace hlojit {
namespace {

// The module takes `ones` elements of 1, and gives `count` elements of `expected`.
void ExpectNoAllocation(const char* text, int ones, int count, float expected) {
  const absl::StatusOr<Module> module = ParseModule(text);
  ASSERT_TRUE(module.ok()) << module.status();
  const absl::StatusOr<Executable> executable = Compile(*module);
  ASSERT_TRUE(executable.ok()) << executable.status();
  const std::vector<float> x(ones, 1);
  std::vector<float> y(count);

  const int64_t at_start = allocations;
  absl::StatusOr<PreparedCall> call = executable->Prepare({.threads = 3});
  const int64_t when_prepared = allocations;
  ASSERT_TRUE(call.ok()) << call.status();
  for (int i = 0; i < 3; ++i) ASSERT_TRUE(call->Run({x.data()}, {y.data()}).ok());
  const int64_t at_end = allocations;

  EXPECT_GT(when_prepared, at_start) << "the counter is not in use";
  EXPECT_EQ(at_end, when_prepared);
  EXPECT_EQ(y, std::vector<float>(count, expected));
}

TEST(AllocationTest, APreparedScalarCallAllocatesNothing) {
  ExpectNoAllocation("ENTRY main { x = f32[] parameter(0) ROOT y = f32[] add(x, x) }", 1, 1, 2);
}

TEST(AllocationTest, APreparedCallWithThreadsAndTemporariesAllocatesNothing) {
  ExpectNoAllocation(R"(ENTRY main {
    x = f32[256,256] parameter(0)
    square = f32[256,256] dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={0}
    ROOT cube = f32[256,256] dot(x, square), lhs_contracting_dims={1}, rhs_contracting_dims={0}
  })",
                     256 * 256, 256 * 256, 256 * 256);
}

}  // namespace
}  // namespace hlojit

#endif
