#include "hlojit/hlo/text/names.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "hlojit/hlo/computation.h"
#include "hlojit/hlo/text/scanner.h"
#include "hlojit/hlo/text/shape_syntax.h"

namespace hlojit::text {

std::string CleanName(absl::string_view hint) {
  std::string name(hint);
  std::ranges::replace_if(name, [](char c) { return !IsNameCharacter(c); }, '_');
  if (!IsNameStart(name[0])) name = absl::StrCat("_", name);
  // XLA keeps these names for itself.
  if (absl::StartsWith(name, "__") && !absl::StartsWith(name, "__xla_")) name[0] = 'x';
  const bool is_type = name != "tuple" && (ElementTypeNamed(name) || IsUnsupportedType(name));
  return is_type ? name + "_" : name;
}

std::vector<std::string> UniqueNames(absl::Span<const absl::string_view> hints) {
  std::vector<std::string> names;
  std::vector<size_t> repeats;
  absl::flat_hash_map<std::string, int64_t> last_suffix;  // Has every name that is taken.
  last_suffix.reserve(hints.size());
  for (absl::string_view hint : hints) {
    names.push_back(CleanName(hint));
    if (!last_suffix.emplace(names.back(), 0).second) repeats.push_back(names.size() - 1);
  }
  for (size_t i : repeats) {
    const std::string stem = names[i];
    do {
      names[i] = absl::StrCat(stem, ".", ++last_suffix[stem]);
    } while (!last_suffix.emplace(names[i], 0).second);
  }
  return names;
}

std::vector<std::string> UniqueNames(InstructionSpan instructions) {
  std::vector<std::string> hints;
  for (const Instruction* instruction : instructions) {
    std::string& hint = hints.emplace_back(instruction->name());
    if (!hint.empty()) continue;
    hint = std::string(Name(instruction->opcode()));
    // Unlike a serial number, this stays the same from one pass to the next.
    const Origin* origin = instruction->origin().get();
    if (origin != nullptr && !origin->name.empty()) absl::StrAppend(&hint, ".", origin->name);
  }
  return UniqueNames(std::vector<absl::string_view>(hints.begin(), hints.end()));
}

std::vector<std::string> UniqueNames(ComputationSpan computations) {
  std::vector<absl::string_view> hints;
  for (const Computation* computation : computations) hints.push_back(computation->name());
  return UniqueNames(hints);
}

}  // namespace hlojit::text
