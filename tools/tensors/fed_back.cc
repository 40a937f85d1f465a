#include "hlojit/tools/tensors/fed_back.h"

#include <algorithm>
#include <map>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace hlojit {
namespace {

constexpr int kNone = -1;

// An argument, or a part of the results.
struct Tree {
  std::string key;
  std::map<std::string, int> leaves;  // By the rest of their paths.

  bool has_keys() const { return !leaves.contains(""); }
  bool has_name() const { return !WithoutNumber(key).empty(); }
};

// The trees below key `depth` of the paths, in the order of their first leaves.
std::vector<Tree> Trees(const std::vector<std::string>& paths, size_t depth) {
  std::vector<Tree> trees;
  absl::flat_hash_map<absl::string_view, size_t> by_key;
  for (int i = 0; i < paths.size(); ++i) {
    const std::vector<absl::string_view> keys = KeysInPath(paths[i]);
    if (keys.size() <= depth) continue;
    const auto [entry, is_new] = by_key.try_emplace(keys[depth], trees.size());
    if (is_new) trees.push_back({std::string(keys[depth])});
    trees[entry->second].leaves[absl::StrJoin(keys.begin() + depth + 1, keys.end(), ".")] = i;
  }
  return trees;
}

}  // namespace

bool IsResultName(absl::string_view name) {
  return name == "result" || absl::StartsWith(name, "result[") || absl::StartsWith(name, "result.");
}

FedBack FeedBack(absl::Span<const StoredTensor> results, absl::Span<const ParameterArray> arrays) {
  std::vector<std::string> result_paths, argument_paths;
  for (const StoredTensor& result : results) result_paths.push_back(result.name);
  for (const ParameterArray& array : arrays) argument_paths.emplace_back(PathOf(array));
  FedBack fed = {std::vector<int>(results.size(), kNone)};
  std::vector<bool> is_fed(arrays.size());
  const auto fits = [&](int result, int array) {
    return fed.positions[result] == kNone && !is_fed[array] &&
           InterpretAs(results[result], arrays[array].shape).ok();
  };
  const auto feed = [&](int result, int array) {
    fed.positions[result] = array;
    is_fed[array] = true;
  };
  const auto try_pair = [&](const Tree& part, const Tree& argument) {
    const auto matches = [&](const auto& a, const auto& b) {
      return a.first == b.first && fits(a.second, b.second);
    };
    if (!std::ranges::equal(part.leaves, argument.leaves, matches)) return false;
    for (const auto& [path, result] : part.leaves) feed(result, argument.leaves.at(path));
    return true;
  };

  const std::vector<Tree> arguments = Trees(argument_paths, 0);
  const std::vector<Tree> whole = Trees(result_paths, 0);
  const std::vector<Tree> parts = Trees(result_paths, 1);
  for (const Tree& argument : arguments) {
    const auto part = std::ranges::find(parts, argument.key, &Tree::key);
    if (part != parts.end()) try_pair(*part, argument);
  }
  for (const Tree& argument : arguments) {
    if (!argument.has_keys()) continue;
    if (!whole.empty() && try_pair(whole[0], argument)) {
      fed.guesses.push_back(absl::StrCat("result to ", argument.key));
    }
    for (const Tree& part : parts) {
      if (part.has_name() || !try_pair(part, argument)) continue;
      fed.guesses.push_back(absl::StrCat("result[", part.key, "] to ", argument.key));
    }
  }
  for (int i = 0; i < std::min(results.size(), arrays.size()); ++i) {
    if (fed.positions[i] == i) continue;
    const std::vector<absl::string_view> keys = KeysInPath(result_paths[i]);
    const bool is_positional =
        keys.size() == 1 || (keys.size() > 1 && WithoutNumber(keys[1]).empty());
    // A loss must not become a learning rate.
    const bool may_be_loss = i > 0 && i + 1 == results.size() && arrays[i].shape.is_scalar() &&
                             IsFloat(arrays[i].shape.type());
    if (!is_positional || may_be_loss || KeysInPath(argument_paths[i]).size() > 1 || !fits(i, i))
      break;
    feed(i, i);
    fed.guesses.push_back(absl::StrCat(results[i].name, " to ", arrays[i].name));
  }
  return fed;
}

}  // namespace hlojit
