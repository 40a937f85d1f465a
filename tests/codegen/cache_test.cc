#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <vector>

#include "hlojit/hlojit.h"

namespace hlojit {
namespace {

namespace fs = std::filesystem;

class CacheTest : public testing::Test {
 protected:
  ~CacheTest() override { fs::remove_all(folder_); }

  // Compiles and runs x + addend, and returns whether LLVM had to work.
  bool Compiles(int addend, CompileOptions options = {}) {
    bool compiled = false;
    options.cache_dir = folder_ / "cache";
    options.report_time = [&](absl::string_view stage, double) { compiled |= stage == "llvm"; };
    const Module module =
        ParseModule(absl::StrCat("ENTRY e { x = s32[] parameter(0)  y = add(x, s32[] constant(",
                                 addend, ")) }"))
            .value();
    std::vector<int32_t> x = {10}, y = {0};
    EXPECT_TRUE(Compile(module, options).value().Run({x}, {y}).ok());
    EXPECT_EQ(y[0], 10 + addend);
    return compiled;
  }

  const fs::path folder_ = absl::StrCat(testing::TempDir(), "hlojit-cache-", getpid());
};

TEST_F(CacheTest, ReusesCodeOnlyForTheSameModuleAndOptions) {
  const CompileOptions variants[] = {{},
                                     {.fast_math = true},
                                     {.flush_subnormals = true},
                                     {.pipeline = {.disabled_passes = {"cse"}}},
                                     {.donations = {{{0, 0}}}}};
  for (const CompileOptions& options : variants) {
    EXPECT_TRUE(Compiles(1, options));
    EXPECT_TRUE(Compiles(2, options));
    EXPECT_FALSE(Compiles(1, options));
  }
  EXPECT_FALSE(Compiles(1, {.threads = 3}));
}

TEST_F(CacheTest, ReplacesADamagedEntry) {
  EXPECT_TRUE(Compiles(1));
  fs::resize_file(*fs::directory_iterator(folder_ / "cache"), 100);
  EXPECT_TRUE(Compiles(1));
  EXPECT_FALSE(Compiles(1));
}

TEST_F(CacheTest, SaysWhyItCannotWrite) {
  const Module module = ParseModule("ENTRY e { x = s32[] parameter(0) }").value();
  EXPECT_THAT(Compile(module, {.cache_dir = "/dev/null/cache"}).status().message(),
              testing::HasSubstr("cannot write to the cache, at /dev/null/cache/"));
}

}  // namespace
}  // namespace hlojit
