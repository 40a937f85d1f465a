#include "hlojit/passes/testing.h"

absl::StatusOr<bool> SliceFirst(hlojit::Module& module);

TEST(SliceFirstTest, ComputesOnlyTheLastRow) {
  hlojit::ExpectRewrite(SliceFirst, R"(ENTRY main {
    x = f32[8,4] parameter(0)
    w = f32[4,6] parameter(1)
    scores = dot(x, w), lhs_contracting_dims={1}, rhs_contracting_dims={0}
    ROOT last = f32[1,6] slice(tanh(scores)), slice={[7:8], [0:6]}
  })",
                        R"(ENTRY main {
    x = f32[8,4] parameter(0)
    w = f32[4,6] parameter(1)
    row = f32[1,4] slice(x), slice={[7:8], [0:4]}
    scores = dot(row, w), lhs_contracting_dims={1}, rhs_contracting_dims={0}
    ROOT last = tanh(scores)
  })");
}

TEST(SliceFirstTest, LeavesAValueThatIsNeededWhole) {
  hlojit::ExpectNoRewrite(SliceFirst, R"(ENTRY main {
    y = tanh(f32[8] parameter(0))
    first = f32[1] slice(y), slice={[0:1]}
    ROOT both = tuple(y, first)
  })");
}
