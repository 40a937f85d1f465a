#include "hlojit/tools/lab/recorded_effects.h"

#include <algorithm>
#include <utility>

#include "hlojit/hlo/status.h"

namespace hlojit {

RecordedEffects::RecordedEffects(const Module& module, CustomCalls calls)
    : calls_(std::move(calls)) {
  std::map<std::string, bool> is_pure_anywhere;
  for (const Computation* computation : module.PostOrder()) {
    for (const Instruction* op : computation->PostOrder()) {
      if (IsHostCall(*op)) {
        is_pure_anywhere[op->attrs<CustomCallAttrs>().target] |= !op->HasSideEffect();
      }
    }
  }
  for (auto& [target, function] : calls_) {
    if (!function || is_pure_anywhere[target]) continue;
    function = [this, &tape = tapes_[target], original = function](const CustomCall& call) {
      if (is_recording_) HLOJIT_RETURN_IF_ERROR(original(call));
      for (const MutableArrayView& result : call.results) {
        const absl::Span<char> bytes(static_cast<char*>(result.data), result.shape.byte_size());
        if (is_recording_) {
          tape.arrays.emplace_back(bytes.begin(), bytes.end());
        } else if (tape.next < tape.arrays.size() &&
                   tape.arrays[tape.next].size() == bytes.size()) {
          std::ranges::copy(tape.arrays[tape.next++], bytes.begin());
        } else {
          std::ranges::fill(bytes, 0);
        }
      }
      return absl::OkStatus();
    };
  }
}

void RecordedEffects::Rewind() {
  is_recording_ = false;
  for (auto& [target, tape] : tapes_) tape.next = 0;
}

}  // namespace hlojit
