#include "hlojit/hlo/text/attr_syntax.h"

#include "absl/strings/escaping.h"

namespace hlojit::text {
namespace {

constexpr absl::string_view kDirections[] = {"EQ", "NE", "LT", "LE", "GT", "GE"};
constexpr absl::string_view kCompareTypes[] = {"", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"};
constexpr absl::string_view kFftTypes[] = {"FFT", "IFFT", "RFFT", "IRFFT"};
constexpr absl::string_view kTransposes[] = {"", "NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"};
constexpr absl::string_view kRngAlgorithms[] = {"rng_default", "rng_three_fry", "rng_philox"};
constexpr absl::string_view kDistributions[] = {"", "rng_uniform", "rng_normal"};
constexpr absl::string_view kFusionKinds[] = {"kLoop", "kInput", "kOutput", "kCustom"};
constexpr absl::string_view kPaddings[] = {"PADDING_INVALID", "PADDING_VALID", "PADDING_SAME"};
constexpr absl::string_view kApiVersions[] = {
    "API_VERSION_UNSPECIFIED", "API_VERSION_ORIGINAL", "API_VERSION_STATUS_RETURNING",
    "API_VERSION_STATUS_RETURNING_UNIFIED", "API_VERSION_TYPED_FFI"};

}  // namespace

absl::Span<const absl::string_view> NamesOf(Direction) { return kDirections; }
absl::Span<const absl::string_view> NamesOf(CompareType) { return kCompareTypes; }
absl::Span<const absl::string_view> NamesOf(FftType) { return kFftTypes; }
absl::Span<const absl::string_view> NamesOf(TransposeA) { return kTransposes; }
absl::Span<const absl::string_view> NamesOf(RngAlgorithm) { return kRngAlgorithms; }
absl::Span<const absl::string_view> NamesOf(Distribution) { return kDistributions; }
absl::Span<const absl::string_view> NamesOf(FusionKind) { return kFusionKinds; }
absl::Span<const absl::string_view> NamesOf(PaddingType) { return kPaddings; }
absl::Span<const absl::string_view> NamesOf(ApiVersion) { return kApiVersions; }

CalleeKeys CalleeKeysOf(Opcode opcode) {
  using enum Opcode;
  switch (opcode) {
    case kAllReduce:
    case kAllReduceStart:
    case kCall:
    case kMap:
    case kReduce:
    case kReduceScatter:
    case kReduceWindow:
    case kScan:
    case kScatter:
    case kSort:
      return {{"to_apply"}};
    case kAsyncStart:
    case kFusion:
      return {{"calls"}};
    case kConditional:
      return {{"true_computation", "false_computation"}, "branch_computations"};
    case kCustomCall:
      return {{"to_apply"}, "called_computations"};
    case kSelectAndScatter:
      return {{"select", "scatter"}};
    case kWhile:
      return {{"body", "condition"}};
    default:
      return {};
  }
}

bool OpNeedsField(Opcode opcode, absl::string_view key) {
  using enum Opcode;
  switch (opcode) {
    case kAllGather:
    case kAllGatherStart:
    case kConcatenate:
    case kGetDimensionSize:
    case kReduce:
    case kReduceScatter:
    case kReverse:
    case kSetDimensionSize:
    case kTranspose:
      return key == "dimensions";
    case kCollectivePermute:
    case kCollectivePermuteStart:
      return key == "source_target_pairs";
    default:
      return false;
  }
}

std::vector<FieldKey> FieldKeys(const Attrs& attrs) {
  std::vector<FieldKey> keys;
  auto list = [&](absl::string_view key, const auto&, auto... optional) {
    keys.push_back({key, sizeof...(optional) > 0});
  };
  std::visit([&](const auto& self) { self.Fields(self, list); }, attrs);
  return keys;
}

std::string StringText(absl::string_view value) {
  return absl::StrCat("\"", absl::Utf8SafeCEscape(value), "\"");
}

}  // namespace hlojit::text
