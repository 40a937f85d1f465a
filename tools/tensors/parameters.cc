#include "hlojit/tools/tensors/parameters.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "hlojit/hlo/stablehlo.h"

namespace hlojit {
namespace {

void AppendArrays(const Instruction& parameter, const std::string& name, const Shape& shape,
                  std::vector<ParameterArray>& arrays) {
  if (shape.is_array()) arrays.push_back({&parameter, name, shape});
  for (size_t i = 0; i < shape.elements().size(); ++i) {
    AppendArrays(parameter, absl::StrCat(name, ".", i), shape.elements()[i], arrays);
  }
}

// A pytree path with dots between its keys, with the argument's name and without.
void AppendDotted(const std::vector<absl::string_view>& keys, std::vector<std::string>& aliases) {
  if (!keys.empty()) aliases.push_back(absl::StrJoin(keys, "."));
  // A bare number is a position, not a name.
  if (keys.size() > 2 || (keys.size() == 2 && !WithoutNumber(keys[1]).empty())) {
    aliases.push_back(absl::StrJoin(keys.begin() + 1, keys.end(), "."));
  }
}

// In a name, each bracket and quote of a path has become an underscore: `p['a'][0]['w']` is
// `p__a___0___w__`.
std::vector<absl::string_view> KeysInName(absl::string_view name) {
  std::vector<absl::string_view> keys;
  for (absl::string_view key : absl::StrSplit(name, "__")) {
    absl::ConsumePrefix(&key, "_");
    absl::ConsumeSuffix(&key, "_");
    if (!key.empty()) keys.push_back(key);
  }
  return keys;
}

std::vector<std::string> Aliases(const ParameterArray& array) {
  std::vector<std::string> aliases;
  if (absl::string_view stem = WithoutNumber(array.name); absl::ConsumeSuffix(&stem, ".")) {
    aliases.emplace_back(stem);
    AppendDotted(KeysInName(stem), aliases);
  }
  if (const absl::string_view path = PathOf(array); !path.empty()) {
    aliases.emplace_back(path);
    AppendDotted(KeysInPath(path), aliases);
  }
  return aliases;
}

}  // namespace

std::string ParameterArray::Describe() const {
  return absl::StrCat("parameter ", parameter->attrs<ParameterAttrs>().number,
                      name.empty() ? "" : absl::StrCat(" (", name, ")"));
}

std::vector<ParameterArray> ParameterArrays(const Computation& computation) {
  std::vector<ParameterArray> arrays;
  for (const Instruction* parameter : computation.parameters()) {
    AppendArrays(*parameter, parameter->name(), parameter->shape(), arrays);
  }
  return arrays;
}

absl::flat_hash_map<std::string, int> IndexByName(const std::vector<ParameterArray>& arrays) {
  constexpr int kAmbiguous = -1;
  absl::flat_hash_map<std::string, int> index;
  for (int i = 0; i < arrays.size(); ++i) {
    if (arrays[i].parameter->shape().is_tuple()) continue;
    for (const std::string& alias : Aliases(arrays[i])) {
      int& position = index.try_emplace(alias, i).first->second;
      if (position != i) position = kAmbiguous;
    }
  }
  for (int i = 0; i < arrays.size(); ++i) index[arrays[i].name] = i;
  index.erase("");  // Nor has the tensor in a .npy file a name.
  absl::erase_if(index, [](const auto& entry) { return entry.second == kAmbiguous; });
  return index;
}

absl::string_view PathOf(const ParameterArray& array) {
  const Origin* origin = array.parameter->origin().get();
  if (origin == nullptr || array.parameter->shape().is_tuple()) return "";
  return origin->metadata.op_name;
}

std::vector<absl::string_view> KeysInPath(absl::string_view path) {
  return absl::StrSplit(path, absl::ByAnyChar("[]'\"."), absl::SkipEmpty());
}

bool IsDropped(const ParameterArray& array) {
  const Origin* origin = array.parameter->origin().get();
  return origin != nullptr && origin->metadata.op_type == kDroppedArgument &&
         array.parameter->uses().empty();
}

std::string ParametersNote(absl::Span<const ParameterArray> arrays) {
  std::vector<std::string> items;
  for (const ParameterArray& array : arrays) {
    items.push_back(absl::StrCat(array.name, ": ", array.shape.ToString()));
  }
  return "\nnote: the parameters are " + Listed(items);
}

std::string Listed(absl::Span<const std::string> items) {
  constexpr size_t kShown = 8;
  std::string text = absl::StrJoin(items.subspan(0, kShown), ", ");
  if (items.size() > kShown) absl::StrAppend(&text, " and ", items.size() - kShown, " more");
  return items.empty() ? "none" : text;
}

absl::string_view WithoutNumber(absl::string_view name) {
  return name.substr(0, name.find_last_not_of("0123456789") + 1);
}

}  // namespace hlojit
