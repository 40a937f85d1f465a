#include "hlojit/hlo/proto.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "absl/strings/str_cat.h"
#include "hlojit/hlo/parser.h"
#include "hlojit/hlo/printer.h"

namespace hlojit {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

// In the printer's own form, with every type of attribute away from its defaults.
constexpr char kEveryAttribute[] = R"hlo(HloModule all, replica_count=2, num_partitions=3

sum {
  a = f32[] parameter(0)
  b = f32[] parameter(1)
  ROOT c = f32[] add(a, b)
}

less {
  d = f32[] parameter(0)
  e = f32[] parameter(1)
  ROOT f = pred[] compare(d, e), direction=LT, type=TOTALORDER
}

same {
  ROOT g = f32[] parameter(0)
}

never {
  h = f32[] parameter(0)
  ROOT no = pred[] constant(false)
}

step {
  item = f32[] parameter(0)
  carry = f32[] parameter(1)
  ROOT both = (f32[], f32[]) tuple(carry, item)
}

ENTRY main {
  m = f32[2,2]{0,1} parameter(0), metadata={op_type="t" op_name="\"n\"" source_file="a.py" source_line=4}
  v = f32[2] parameter(1)
  s = f32[] parameter(2)
  p = pred[] parameter(3)
  n = s32[] parameter(4)
  dynamic = f32[<=2] set-dimension-size(v, n), dimensions={0}
  values = (s4[2,3]{0,1}, (c64[], f16[0]), u64[]) constant(({{1, -2, 3}, {4, 5, -6}}, ((1.5, -0.0), {}), 7))
  part = u64[] get-tuple-element(values), index=2
  i = s32[2,1] iota(), iota_dimension=1
  rounded = f32[] reduce-precision(s), exponent_bits=5, mantissa_bits=10
  sliced = f32[1,1] slice(m), slice={[1:2], [0:2:2]}
  window = f32[1] dynamic-slice(v, n), dynamic_slice_sizes={1}
  padded = f32[3,4] pad(m, s), padding=-1_2_0x0_1_1
  product = f32[2] dot(m, m), lhs_batch_dims={0}, lhs_contracting_dims={1}, rhs_batch_dims={1}, rhs_contracting_dims={0}
  pooled = f32[2] reduce-window(v, s), window={size=2 stride=3 lhs_dilate=4 rhs_dilate=5 pad=1_3}, to_apply=sum
  routed = f32[2] select-and-scatter(v, v, s), window={size=1}, select=less, scatter=sum
  image = f32[2,2,2] broadcast(m), dimensions={2,0}
  kernel = f32[2,1,2] reshape(m)
  convolved = f32[1,2,2] convolution(image, kernel), window={size=2 rhs_reversal=1}, dim_labels=f0b_oi0->0bf, feature_group_count=2
  rows = f32[2,2] gather(m, i), offset_dims={1}, collapsed_slice_dims={0}, start_index_map={0}, index_vector_dim=1, slice_sizes={1,2}
  spread = f32[2,2] scatter(m, i, v), update_window_dims={}, inserted_window_dims={1}, scatter_dims_to_operand_dims={1}, input_batching_dims={0}, scatter_indices_batching_dims={0}, index_vector_dim=1, to_apply=sum
  sorted = f32[2] sort(v), dimensions={0}, is_stable=true, to_apply=less
  least = (f32[1], s32[1]) topk(v), k=1, largest=false
  scanned = (f32[2], f32[]) scan(v, s), dimensions={0}, num_carries=1, is_reverse=true, to_apply=step
  spectrum = c64[2] fft(v), fft_type=RFFT, fft_length={2}
  normal = f32[2,2] batch-norm-inference(m, v, v, v, v), epsilon=0.001, feature_index=1
  factor = f32[2,2] cholesky(m), lower=true
  solved = f32[2,2] triangular-solve(m, m), left_side=true, unit_diagonal=true, transpose_a=ADJOINT
  state = u64[2] rng-get-and-update-state(), delta=9
  bits = (u64[2], u32[2]) rng-bit-generator(state), algorithm=rng_philox
  noise = f32[2] rng(s, s), distribution=rng_normal
  fused = f32[] fusion(s), kind=kOutput, calls=same
  loop = f32[] while(s), body=same, condition=never
  either = f32[] conditional(p, s, s), true_computation=same, false_computation=same
  one = f32[] conditional(n, s), branch_computations={same}
  total = f32[2] all-reduce(v), channel_id=3, replica_groups={{0,2,4},{1,3,5}}, use_global_device_ids=true, to_apply=sum
  passed = f32[2] collective-permute(v), source_target_pairs={{0,1},{1,0}}
  ROOT lapack = (f32[2,2]{0,1}, s32[]) custom-call(m), custom_call_target="lapack_spotrf_ffi", backend_config="{uplo = 76 : ui8}", custom_call_has_side_effect=true, operand_layout_constraints={f32[2,2]{0,1}}, api_version=API_VERSION_TYPED_FFI
}
)hlo";

// Protobuf's wire format, to spell messages by XLA's field numbers without our own writer.
std::string Varint(uint64_t n) {
  return n < 128 ? std::string(1, static_cast<char>(n))
                 : static_cast<char>(n | 128) + Varint(n >> 7);
}
std::string Field(int number, int64_t value) { return Varint(number << 3) + Varint(value); }
std::string Field(int number, const std::string& bytes) {
  return Varint(number << 3 | 2) + Varint(bytes.size()) + bytes;
}

// Of one computation, whose root has the id 1.
std::string ModuleMessage(const std::string& instruction0, const std::string& instruction1) {
  return Field(1, "m") + Field(2, "e") +
         Field(3, Field(1, "e") + Field(2, instruction0) + Field(2, instruction1 + Field(35, 1)) +
                      Field(6, 1));
}

std::string Reprinted(const std::string& bytes) {
  const absl::StatusOr<Module> module = ParseModuleProto(bytes, "m.pb");
  return module.ok() ? ToString(*module) : std::string(module.status().message());
}

TEST(ProtoTest, EveryAttributeSurvivesTextAndProto) {
  const absl::StatusOr<Module> module = ParseModule(kEveryAttribute);
  ASSERT_TRUE(module.ok()) << module.status();
  EXPECT_EQ(ToString(*module), kEveryAttribute);
  EXPECT_EQ(Reprinted(SerializeModuleProto(*module).value()), kEveryAttribute);
}

TEST(ProtoTest, ReadsByXlasFieldNumbers) {
  const std::string u8_2x2 = Field(2, 6) + Field(3, 2) + Field(3, 2);
  const std::string column_major = Field(5, Field(1, 0) + Field(1, 1));
  const std::string constant = Field(1, "x*x") + Field(2, "constant") + Field(3, u8_2x2) +
                               Field(8, Field(1, u8_2x2 + column_major) + Field(3, "\1\2\3\4"));
  const std::string root = Field(1, "r") + Field(3, u8_2x2) + Field(36, 0) + Field(777, "unknown");
  const std::string frames =
      Field(17, Field(1, "a.py") + Field(3, Field(1, 1) + Field(3, 9)) + Field(4, Field(1, 1)));
  const std::string tables = frames + Field(22, "first") + Field(22, "second");
  const std::pair<std::string, const char*> kRoots[] = {
      {Field(2, "transpose") + Field(14, 1) + Field(14, 0), "transpose(x_x), dimensions={1,0}"},
      {Field(2, "not") + Field(7, Field(15, 1)), "source_file=\"a.py\" source_line=9"},
      {Field(2, "custom-call") + Field(99, Field(2, 1)), "backend_config=\"second\""},
      {Field(2, "all-to-all") + Field(14, 0) +
           Field(92, Field(1, 2) + Field(2, 2) + Field(3, "\2\2") + Field(4, 1) + Field(4, 0)),
       "replica_groups={{0,2},{1,3}}"},
      // Where older jaxlibs keep the same.
      {Field(2, "all-to-all") + Field(14, 0) +
           Field(87, Field(2, Field(1, 2) + Field(2, 2) + Field(3, 4))),
       "replica_groups={{0,1},{2,3}}"},
      {Field(2, "all-to-all") + Field(14, 0) + Field(45, 7), "channel_id=7"},
      {Field(2, "custom-call") + Field(53, "oldest"), "backend_config=\"oldest\""},
      {Field(2, "custom-call") + Field(74, Field(2, 0)),
       "output_to_operand_aliasing={ {}: (0, {}) }"},
      {Field(2, "all-to-all") + Field(14, 0) +
           Field(93,
                 Field(1, Field(1, Field(2, 2)) + Field(1, Field(2, 2))) + Field(2, Field(1, 1))),
       "replica_groups={{0,1},{2,3}}"}};
  for (const auto& [fields, text] : kRoots) {
    const std::string module = absl::StrCat(ModuleMessage(constant, root + fields), tables);
    EXPECT_THAT(Reprinted(module), AllOf(HasSubstr("constant({{1, 3}, {2, 4}})"), HasSubstr(text)));
    EXPECT_EQ(Reprinted(Field(1, module) + Field(3, "\xFF")), Reprinted(module))
        << "as an HloProto";
  }
}

// These numbers are hlojit's own, and users' stored files depend on them.
TEST(ProtoTest, ReadsTheDeviceCounts) {
  const std::string tuple = Field(2, "tuple") + Field(3, Field(2, 13));
  const std::string module = ModuleMessage(Field(1, "a") + tuple, Field(1, "b") + tuple);
  EXPECT_THAT(Reprinted(module + Field(1000, 2) + Field(1001, 3)),
              HasSubstr("replica_count=2, num_partitions=3"));
}

TEST(ProtoTest, ErrorsNameTheInstruction) {
  const std::string f32 = Field(3, Field(2, 11));
  const std::string parameter = Field(2, "parameter") + f32;
  const std::pair<std::string, const char*> kRoots[] = {
      {Field(2, "negate") + f32 + Field(36, 5), "no earlier instruction has the id 5"},
      {Field(2, "call") + f32 + Field(38, 0), "no earlier computation"},
      {Field(2, "negate") + Field(3, Field(2, 99)), "type number 99"},
      {Field(2, "fft") + f32 + Field(31, -1), "unknown value '-1'"},
      {Field(2, "constant") + f32 + Field(8, Field(1, Field(2, 11))), "takes 4 bytes, but has 0"},
      {Field(2, "all-to-all") + f32 + Field(36, 0) + Field(44, 1), "replica_group_ids"},
      {Field(2, "all-to-all") + f32 + Field(36, 0) + Field(87, Field(9, 1)), "does not know"},
      {Field(2, "dot") + f32 + Field(36, 0) + Field(36, 0) + Field(30, Field(9, 1)),
       "does not know"},
      {Field(2, "add") + f32 + Field(36, 0), "takes 2 operands"}};
  for (const auto& [fields, cause] : kRoots) {
    EXPECT_THAT(Reprinted(ModuleMessage(parameter, Field(1, "r") + fields)),
                AllOf(StartsWith("m.pb: error: at r in e: "), HasSubstr(cause)));
  }
  EXPECT_THAT(Reprinted(""), HasSubstr("no HloModuleProto"));
  EXPECT_THAT(Reprinted("HloModule m"), HasSubstr("no HloModuleProto"));
}

TEST(ProtoTest, KeepsAliases) {
  const Module module = ParseModule(R"(
    HloModule m, input_output_alias={ {1}: (0, {}, must-alias) }, buffer_donor={ (1, {}) }
    e { x = f32[] parameter(0)  y = f32[] parameter(1)  r = tuple(y, x) })")
                            .value();
  EXPECT_THAT(
      Reprinted(SerializeModuleProto(module).value()),
      HasSubstr("input_output_alias={ {1}: (0, {}, must-alias) }, buffer_donor={ (1, {}) }"));
}

TEST(ProtoTest, DamageGivesAnErrorOrAModuleThatPrints) {
  const std::string whole = SerializeModuleProto(ParseModule(kEveryAttribute).value()).value();
  for (size_t i = 0; i < whole.size(); ++i) {
    std::string damaged = whole;
    damaged[i] = static_cast<char>(damaged[i] ^ (1 << i % 8));
    const std::string text = Reprinted(damaged);
    if (text.starts_with("m.pb: error: ")) continue;
    EXPECT_EQ(ParseModule(text).status(), absl::OkStatus());
  }
}

TEST(ProtoTest, RefusesToWriteAnElidedConstant) {
  const Module module = ParseModule("e {\n c = f32[40] constant({...}) }", "m.hlo").value();
  EXPECT_THAT(std::string(SerializeModuleProto(module).status().message()),
              AllOf(StartsWith("m.hlo:2:"), HasSubstr("print_large_constants")));
}

TEST(ProtoTest, RefusesTuplesThatAreNestedTooDeepForTheStack) {
  std::string shape = Field(2, 11);
  for (int depth = 0; depth < 20000; ++depth) shape = Field(2, 13) + Field(4, shape);
  const std::string parameter = Field(2, "parameter") + Field(3, shape);
  EXPECT_THAT(Reprinted(ModuleMessage(parameter, parameter)),
              HasSubstr("nested more than 64 deep"));
}

}  // namespace
}  // namespace hlojit
