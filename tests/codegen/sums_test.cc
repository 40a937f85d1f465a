// The bound on a sum's error, in every path that adds, against sums that are known exactly.
#include <cmath>

#include "absl/strings/str_replace.h"
#include "hlojit/tests/codegen/compiled_module.h"

namespace hlojit {
namespace {

struct Sum {
  const char* name;
  // `F` is the float type and `C` its complex one. Parameter 0 holds the terms, and any other is
  // all ones. The first element of each result is the sum of all the terms in `terms`.
  const char* body;
  int64_t terms;
  double bound = 1e-5;
};

constexpr char kReducers[] = R"(
  plus { a = F[] parameter(0)  b = F[] parameter(1)  c = add(a, b) }
  complex_plus { a = C[] parameter(0)  b = C[] parameter(1)  c = add(a, b) }
  plus_and_max { a = F[] parameter(0)  m = F[] parameter(1)  b = F[] parameter(2)
    n = F[] parameter(3)  c = tuple(add(a, b), maximum(m, n)) }
  plus_and_last { a = F[] parameter(0)  m = F[] parameter(1)  b = F[] parameter(2)
    n = F[] parameter(3)  c = tuple(add(a, b), n) }
  plus_in_a_branch { a = F[] parameter(0)  b = F[] parameter(1)  both = tuple(a, b)
    same = compare(a, a), direction=EQ
    c = conditional(same, both, a), false_computation={ p = F[] parameter(0) },
        true_computation={ p = (F[], F[]) parameter(0)  x = get-tuple-element(p), index=0
          y = get-tuple-element(p), index=1  z = add(x, y) } }
)";

constexpr Sum kSums[] = {
    {"Vector", "x = F[300007] parameter(0)  y = reduce(x, zero), dimensions={0}, to_apply=plus",
     300007},
    {"ManyRows", "x = F[130,9001] parameter(0)  y = reduce(x, zero), dimensions={1}, to_apply=plus",
     9001},
    {"NarrowColumns",
     "x = F[130,2000,4] parameter(0)  y = reduce(x, zero), dimensions={1}, to_apply=plus", 2000},
    {"Columns", "x = F[20001,70] parameter(0)  y = reduce(x, zero), dimensions={0}, to_apply=plus",
     20001},
    {"ShortAxesApart", R"(x = F[7,2,7,2,7,2,7] parameter(0)
      y = reduce(x, zero), dimensions={0,2,4,6}, to_apply=plus)",
     2401},
    {"Complex", R"(x = F[300,701] parameter(0)  z = complex(x, x)
      s = reduce(z, C[] constant((0, 0))), dimensions={0,1}, to_apply=complex_plus
      y = tuple(real(s), imag(s)))",
     210300},
    {"BesideAMaximum", R"(x = F[200003] parameter(0)
      s = reduce(x, x, zero, zero), dimensions={0}, to_apply=plus_and_max
      y = get-tuple-element(s), index=0)",
     200003},
    {"BesideAnOpThatDoesNotCommute", R"(x = F[200003] parameter(0)
      s = reduce(x, x, zero, zero), dimensions={0}, to_apply=plus_and_last
      y = get-tuple-element(s), index=0)",
     200003},
    {"ColumnsBesideAnOpThatDoesNotCommute", R"(x = F[3001,16] parameter(0)
      s = reduce(x, x, zero, zero), dimensions={0}, to_apply=plus_and_last
      y = get-tuple-element(s), index=0)",
     3001},
    {"InABranch",
     "x = F[3001] parameter(0)  y = reduce(x, zero), dimensions={0}, to_apply=plus_in_a_branch",
     3001},
    {"Window", R"(x = F[70,70,16] parameter(0)
      y = reduce-window(x, zero), window={size=71x72x1 pad=1_0x1_1x0_0}, to_apply=plus)",
     4900},
    {"WindowInABranch", R"(x = F[3000] parameter(0)
      y = reduce-window(x, zero), window={size=3100 pad=100_0}, to_apply=plus_in_a_branch)",
     3000},
    {"Running", R"(x = F[200003] parameter(0)
      s = reduce-window(x, zero), window={size=200003 pad=200002_0}, to_apply=plus
      y = reverse(s), dimensions={0})",
     200003},
    {"RunningBackwardsDownColumns", R"(x = F[9001,16] parameter(0)
      y = reduce-window(x, zero), window={size=9001x1 pad=0_9000x0_0}, to_apply=plus)",
     9001},
    {"RunningComplex", R"(x = F[200003] parameter(0)  z = complex(x, x)
      s = reduce-window(z, C[] constant((0, 0))), window={size=200003 pad=0_200002},
          to_apply=complex_plus
      y = tuple(real(s), imag(s)))",
     200003},
    {"InnerProduct", R"(x = F[300007] parameter(0)  w = F[300007] parameter(1)
      y = dot(x, w), lhs_contracting_dims={0}, rhs_contracting_dims={0})",
     300007},
    {"FullContraction", R"(x = F[100,100,3] parameter(0)  w = F[100,100,3] parameter(1)
      y = dot(x, w), lhs_contracting_dims={0,1,2}, rhs_contracting_dims={0,1,2})",
     30000},
    {"MatrixTimesVector", R"(x = F[2,600001] parameter(0)  w = F[600001] parameter(1)
      y = dot(x, w), lhs_contracting_dims={1}, rhs_contracting_dims={0})",
     600001},
    {"VectorTimesNarrowMatrix", R"(x = F[40001,9] parameter(0)  w = F[40001] parameter(1)
      y = dot(w, x), lhs_contracting_dims={0}, rhs_contracting_dims={0})",
     40001},
    {"VectorTimesWideMatrix", R"(x = F[9001,100] parameter(0)  w = F[9001] parameter(1)
      y = dot(w, x), lhs_contracting_dims={0}, rhs_contracting_dims={0})",
     9001},
    {"VectorTimesPackedMatrix", R"(x = F[3000,20,3] parameter(0)  w = F[3000,3] parameter(1)
      y = dot(w, x), lhs_contracting_dims={0,1}, rhs_contracting_dims={0,2})",
     9000},
    {"KernelGradient", R"(x = F[4,90,90,1] parameter(0)  w = F[4,90,90,4] parameter(1)
      y = convolution(x, w), window={size=90x90 pad=0_1x0_1}, dim_labels=f01b_i01o->01bf)",
     32400, 1e-4},
    {"DepthwiseKernelGradient", R"(x = F[4,90,90,3] parameter(0)  w = F[4,90,90,3] parameter(1)
      y = convolution(x, w), window={size=90x90}, dim_labels=f01b_i01o->01bf, batch_group_count=3)",
     32400, 1e-4},
};

Literal Filled(const Shape& shape, long double value) {
  Literal array(shape);
  const uint64_t bits = Literal::Scalar(shape.type(), value).Bits(0);
  for (int64_t i = 0; i < shape.element_count(); ++i) array.SetBits(i, bits);
  return array;
}

class SumTest : public testing::TestWithParam<Sum> {
 protected:
  // Every term is `rest`, but the array's first.
  static void ExpectWithinBound(const Module& module, long double first, long double rest) {
    std::vector<Literal> arguments;
    for (const Instruction* parameter : module.entry()->parameters()) {
      arguments.push_back(Filled(parameter->shape(), arguments.empty() ? rest : 1));
    }
    arguments[0].SetNumber(0, first);
    const long double exact =
        arguments[0].Number(0) + arguments[0].Number(1) * (GetParam().terms - 1);
    const bool is_f64 = arguments[0].shape().type() == ElementType::kF64;
    const auto expect = [&](absl::Span<const Literal> results, absl::string_view who) {
      for (const Literal& result : results) {
        EXPECT_LE(std::abs(result.Number(0) - exact) / exact,
                  std::ldexp(GetParam().bound, is_f64 ? -29 : 0))
            << who << ", " << result.shape().ToString();
      }
    };
    expect(Interpret(module, arguments).value().Leaves(), "the evaluator");
    for (const char* cpu : {"", kPlainestCpu}) {
      expect(Compile(module, {.cpu = cpu}).value().Run(arguments).value(), cpu);
    }
  }

 private:
#ifdef __x86_64__
  static constexpr char kPlainestCpu[] = "x86-64-v2";
#else
  static constexpr char kPlainestCpu[] = "aarch64";
#endif
};

TEST_P(SumTest, ErrsByNoMoreThanTheBound) {
  for (const auto& [real, complex, bits] : {std::tuple("f32", "c64", 24), {"f64", "c128", 53}}) {
    const std::string text =
        absl::StrCat(kReducers, "ENTRY main { zero = F[] constant(0)  ", GetParam().body, "}");
    const Module module =
        ParseModule(absl::StrReplaceAll(text, {{"F[", absl::StrCat(real, "[")},
                                               {"C[", absl::StrCat(complex, "[")}}))
            .value();
    ExpectWithinBound(module, 0.1L, 0.1L);
    // The worst case: each of these is lost whole when it is added to the first.
    ExpectWithinBound(module, 1, std::ldexp(0.99L, -bits));
  }
}

INSTANTIATE_TEST_SUITE_P(All, SumTest, testing::ValuesIn(kSums),
                         [](const auto& test) { return test.param.name; });

TEST(NarrowSumTest, AccumulatesInF32BesideAnotherOp) {
  const CompiledModule compiled(R"(ENTRY main {
    x = bf16[1024] broadcast(bf16[] constant(1))  zero = bf16[] constant(0)
    y = reduce(x, x, zero, zero), dimensions={0}, to_apply={
      a = bf16[] parameter(0)  m = bf16[] parameter(1)  b = bf16[] parameter(2)
      n = bf16[] parameter(3)  c = tuple(add(a, b), maximum(m, n)) } })");
  const std::vector<Literal> results = compiled.executable().Run({}).value();
  EXPECT_EQ(results[0].Number(0), 1024);
  EXPECT_EQ(results[1].Number(0), 1);
}

}  // namespace
}  // namespace hlojit
