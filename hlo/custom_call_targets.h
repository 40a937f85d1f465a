// The custom-call targets that both the passes and the runtime have to know.
#pragma once

#include <string>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "hlojit/hlo/element_type.h"

namespace hlojit {

// () -> u64[]: the seed of the run.
inline constexpr absl::string_view kSeedTarget = "hlojit.seed";
inline constexpr absl::string_view kXlaSeedTarget = "GetRngSeed";

// (keys..., arrays...) -> (arrays...), with each row in the stable, ascending order of the keys.
// Those are unsigned, and the first counts most. With one key and short lines, the option `axis`
// may name another dimension than the last.
inline constexpr absl::string_view kSortByKeysTarget = "hlojit.sort_by_keys";

// () -> u32[]: this device's number.
inline constexpr absl::string_view kDeviceIdTarget = "hlojit.device_id";

// (array) -> array: the patterns of runtime/communicator.h. The config lists the groups of devices,
// as in "0,1;2,3", and the call's options have them under this key.
inline constexpr absl::string_view kGroupsOption = "groups";
inline constexpr absl::string_view kAllGatherTarget = "hlojit.all_gather";
inline constexpr absl::string_view kAllToAllTarget = "hlojit.all_to_all";
inline constexpr absl::string_view kBroadcastTarget = "hlojit.broadcast";
inline constexpr absl::string_view kRotateTarget = "hlojit.rotate";

inline bool IsDeviceTarget(absl::string_view target) {
  return target == kDeviceIdTarget || target == kAllGatherTarget || target == kAllToAllTarget ||
         target == kBroadcastTarget || target == kRotateTarget;
}

// XLA's spelling of `topk`, with k taken from the result's shape.
inline constexpr absl::string_view kTopKTarget = "TopK";

// The letter in JAX's lapack_?NAME_ffi for this type. Any that LAPACK lacks gets f32's.
inline char LapackLetter(ElementType type) {
  using enum ElementType;
  return type == kC128 ? 'z' : type == kC64 ? 'c' : type == kF64 ? 'd' : 's';
}

inline std::string LapackTarget(ElementType type, absl::string_view routine) {
  return absl::StrCat("lapack_", std::string(1, LapackLetter(type)), routine, "_ffi");
}

// XLA's spellings of LAPACK's geqrf, orgqr and syevd, which TensorFlow emits.
inline constexpr absl::string_view kQrTarget = "Qr";
inline constexpr absl::string_view kReflectorProductTarget =
    "ProductOfElementaryHouseholderReflectors";
inline constexpr absl::string_view kEighTarget = "Eigh";

// (arrays) -> (): JAX's ways to keep a value from being removed before it reaches the compiler, and
// to suggest a schedule. Neither changes a value.
inline bool IsHintTarget(absl::string_view target) {
  return target == "dce_sink" || target == "control_dep";
}

// (array, a size for each dimension) -> the array at those sizes; and the reverse.
inline constexpr absl::string_view kSliceToDynamicTarget = "SliceToDynamic";
inline constexpr absl::string_view kPadToStaticTarget = "PadToStatic";
// TensorFlow's windows on arrays of a dynamic size; see passes/lowering/dynamic_windows.cc.
inline constexpr absl::string_view kConvolutionTarget = "DynamicConvolutionForward";
inline constexpr absl::string_view kInputGradientTarget = "DynamicConvolutionInputGrad";
inline constexpr absl::string_view kKernelGradientTarget = "DynamicConvolutionKernelGrad";
inline constexpr absl::string_view kSameWindowTarget = "DynamicReduceWindowSamePadding";
inline constexpr absl::string_view kSameScatterTarget = "DynamicSelectAndScatterSamePadding";

inline bool IsSizeTarget(absl::string_view target) {
  return target == kSliceToDynamicTarget || target == kPadToStaticTarget ||
         target == kConvolutionTarget || target == kInputGradientTarget ||
         target == kKernelGradientTarget || target == kSameWindowTarget ||
         target == kSameScatterTarget;
}

// These annotate their operand and return it.
inline constexpr absl::string_view kIdentityTargets[] = {
    "Sharding",
    "LayoutConstraint",
    "SetBound",
    "annotate_device_placement",
    "xla.sdy.FuncResultSharding",
};

// Whether lowering replaces the call with ordinary ops, or with another call.
inline bool IsLoweredTarget(absl::string_view target) {
  return target == kTopKTarget || target == kXlaSeedTarget || IsSizeTarget(target) ||
         target == kQrTarget || target == kReflectorProductTarget || target == kEighTarget ||
         IsHintTarget(target) || absl::c_linear_search(kIdentityTargets, target);
}

}  // namespace hlojit
