// The text of the fields that attrs.h lists, and of the attributes that name computations.
#pragma once

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "hlojit/hlo/attrs.h"
#include "hlojit/hlo/opcode.h"
#include "hlojit/hlo/text/scanner.h"

namespace hlojit::text {

// By the enumerator's value; a value that is not used has an empty name.
absl::Span<const absl::string_view> NamesOf(Direction);
absl::Span<const absl::string_view> NamesOf(CompareType);
absl::Span<const absl::string_view> NamesOf(FftType);
absl::Span<const absl::string_view> NamesOf(TransposeA);
absl::Span<const absl::string_view> NamesOf(RngAlgorithm);
absl::Span<const absl::string_view> NamesOf(Distribution);
absl::Span<const absl::string_view> NamesOf(FusionKind);
absl::Span<const absl::string_view> NamesOf(PaddingType);
absl::Span<const absl::string_view> NamesOf(ApiVersion);

// The parts of `window={...}` that give one number for each dimension.
struct WindowPart {
  absl::string_view key;
  int64_t WindowDim::* member;
};
inline constexpr WindowPart kWindowParts[] = {{"size", &WindowDim::size},
                                              {"stride", &WindowDim::stride},
                                              {"lhs_dilate", &WindowDim::base_dilation},
                                              {"rhs_dilate", &WindowDim::window_dilation}};

// How an op names its callees: each under a key of its own, or all as a list under one key.
struct CalleeKeys {
  absl::InlinedVector<absl::string_view, 2> each;  // In the order of Instruction::callees().
  absl::string_view list;
};
CalleeKeys CalleeKeysOf(Opcode opcode);

// Whether XLA demands the field of this op, although other ops of its Attrs type can do without.
bool OpNeedsField(Opcode opcode, absl::string_view key);

struct FieldKey {
  absl::string_view key;
  bool optional;
};
std::vector<FieldKey> FieldKeys(const Attrs& attrs);

// Reads the value of the field `key`. Returns false, having read nothing, if there is no such
// field.
bool ReadField(Scanner& in, absl::string_view key, Attrs& attrs);

// Appends ", key=value" for each field, but not for optional ones at their defaults.
void AppendFields(Opcode opcode, const Attrs& attrs, std::string& out);

// A list of lists, an iota (`[2,2]<=[4]`), or the axes of a mesh.
std::vector<DimVector> ReadDeviceGroups(Scanner& in);

// In double quotes, with C's escapes.
std::string StringText(absl::string_view value);

}  // namespace hlojit::text
