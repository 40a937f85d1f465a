#include "gtest/gtest.h"
#include "hlojit/passes/cpu/cpu.h"
#include "hlojit/passes/testing.h"

namespace hlojit {
namespace {

TEST(PrepareDotsTest, FoldsTransposedOperands) {
  ExpectRewrite(PrepareDots, R"(ENTRY main {
    x = s32[4,2,3] parameter(0)
    y = s32[5,4,2] parameter(1)
    xt = s32[2,3,4] transpose(x), dimensions={1,2,0}
    yt = s32[2,4,5] transpose(y), dimensions={2,1,0}
    ROOT z = s32[2,3,5] dot(xt, yt), lhs_batch_dims={0}, lhs_contracting_dims={2}, rhs_batch_dims={0}, rhs_contracting_dims={1}
  })",
                R"(ENTRY main {
    x = s32[4,2,3] parameter(0)
    y = s32[5,4,2] parameter(1)
    ROOT z = s32[2,3,5] dot(x, y), lhs_batch_dims={1}, lhs_contracting_dims={0}, rhs_batch_dims={2}, rhs_contracting_dims={1}
  })");
}

TEST(PrepareDotsTest, KeepsATransposeThatOrdersTheResult) {
  ExpectNoRewrite(PrepareDots, R"(ENTRY main {
    x = s32[3,2,4] parameter(0)
    y = s32[4,5] parameter(1)
    xt = s32[2,3,4] transpose(x), dimensions={1,0,2}
    ROOT z = s32[2,3,5] dot(xt, y), lhs_contracting_dims={2}, rhs_contracting_dims={0}
  })");
}

TEST(PrepareDotsTest, ConvertsTheIntegerOperandsOfAFloatDot) {
  ExpectRewrite(PrepareDots, R"(ENTRY main {
    x = s8[3,2] parameter(0)
    y = s8[2,5] parameter(1)
    ROOT z = f32[3,5] dot(x, y), lhs_contracting_dims={1}, rhs_contracting_dims={0}
  })",
                R"(ENTRY main {
    x = s8[3,2] parameter(0)
    y = s8[2,5] parameter(1)
    a = f32[3,2] convert(x)
    b = f32[2,5] convert(y)
    ROOT z = f32[3,5] dot(a, b), lhs_contracting_dims={1}, rhs_contracting_dims={0}
  })");
}

TEST(PrepareDotsTest, SwapsOperandsInPlaceOfTransposingTheResult) {
  ExpectRewrite(PrepareDots, R"(ENTRY main {
    x = s32[6,9] parameter(0)
    y = s32[6,10] parameter(1)
    z = s32[9,10] dot(x, y), lhs_contracting_dims={0}, rhs_contracting_dims={0}
    narrow = s16[9,10] convert(z)
    ROOT t = s16[10,9] transpose(narrow), dimensions={1,0}
  })",
                R"(ENTRY main {
    x = s32[6,9] parameter(0)
    y = s32[6,10] parameter(1)
    z = s32[10,9] dot(y, x), lhs_contracting_dims={0}, rhs_contracting_dims={0}
    ROOT narrow = s16[10,9] convert(z)
  })");
}

TEST(PrepareDotsTest, MakesALargeComputedOperandTheLhs) {
  ExpectRewrite(PrepareDots, R"(ENTRY main {
    v = s32[16,2,4] parameter(0)
    s = s32[2,16,16] parameter(1)
    p = s32[2,16,16] negate(s)
    ROOT z = s32[2,4,16] dot(v, p), lhs_batch_dims={1}, lhs_contracting_dims={0}, rhs_batch_dims={0}, rhs_contracting_dims={2}
  })",
                R"(ENTRY main {
    v = s32[16,2,4] parameter(0)
    s = s32[2,16,16] parameter(1)
    p = s32[2,16,16] negate(s)
    z = s32[2,16,4] dot(p, v), lhs_batch_dims={0}, lhs_contracting_dims={2}, rhs_batch_dims={1}, rhs_contracting_dims={0}
    ROOT t = s32[2,4,16] transpose(z), dimensions={0,2,1}
  })");
}

TEST(PrepareDotsTest, FoldsIntoAConvolutionAndPutsItsFeaturesLast) {
  ExpectRewrite(PrepareDots, R"(ENTRY main {
    x = s32[2,5,6,3] parameter(0)
    y = s32[2,3,3,4] parameter(1)
    xt = s32[2,3,5,6] transpose(x), dimensions={0,3,1,2}
    yr = s32[2,3,3,4] reverse(y), dimensions={1}
    yt = s32[4,3,2,3] transpose(yr), dimensions={3,2,0,1}
    ROOT z = s32[2,4,4,6] convolution(xt, yt), window={size=2x3 pad=0_0x2_0}, dim_labels=bf01_oi01->bf01
  })",
                R"(ENTRY main {
    x = s32[2,5,6,3] parameter(0)
    y = s32[2,3,3,4] parameter(1)
    z = s32[2,4,6,4] convolution(x, y), window={size=2x3 pad=0_0x2_0 rhs_reversal=0x1}, dim_labels=b01f_01io->b01f
    ROOT t = s32[2,4,4,6] transpose(z), dimensions={0,3,1,2}
  })");
}

}  // namespace
}  // namespace hlojit
