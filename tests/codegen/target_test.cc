#include <gtest/gtest.h>

#include "hlojit/codegen/link/find_target.h"

namespace hlojit {
namespace {

// Code that is compiled for this processor has to pass the check that saved code gets, and routines
// that are chosen by that check have to find their instructions allowed.
TEST(TargetTest, TheHostsFeaturesAreThoseOfTheRunTimeCheck) {
  const Target host = FindTarget("").value();
  EXPECT_EQ(CheckRunsHere(host), absl::OkStatus());
  for (const char* name : {"avx2", "avx512f", "avx512bf16"}) {
    const CpuFeatures feature = CpuFeatureNamed(name);
    EXPECT_EQ((host.needs & feature) != 0, MissingCpuFeatures(feature) == 0) << name;
  }
}

}  // namespace
}  // namespace hlojit
