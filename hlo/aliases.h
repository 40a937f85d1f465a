// Results that start out in an operand's memory: a module's `input_output_alias` and
// `buffer_donor`, and a custom call's `output_to_operand_aliasing`. The IR keeps them as opaque
// attributes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "hlojit/hlo/shape.h"
#include "hlojit/hlo/source.h"

namespace hlojit {

inline constexpr absl::string_view kModuleAliasesKey = "input_output_alias";
inline constexpr absl::string_view kDonorsKey = "buffer_donor";
inline constexpr absl::string_view kCallAliasesKey = "output_to_operand_aliasing";

// A path picks a member of each tuple on the way to an array. A donor has no result.
struct Alias {
  DimVector result_path;
  int64_t operand = 0;  // Of a module, a parameter.
  DimVector operand_path;
  bool must_alias = false;
};

// Those under `key`, one of the three above.
absl::StatusOr<std::vector<Alias>> ReadAliases(const OpaqueAttrs& attrs, absl::string_view key);
void AddAliases(absl::Span<const Alias> aliases, absl::string_view key, OpaqueAttrs& attrs);

// How many arrays stand before the one that `path` leads to. Fails if it leads to none.
absl::StatusOr<int> LeafNumber(const Shape& shape, DimSpan path);
// The same, for the alias's operand in the tuple of all `operands`.
absl::StatusOr<int> OperandLeafNumber(const Shape& operands, const Alias& alias);

}  // namespace hlojit
