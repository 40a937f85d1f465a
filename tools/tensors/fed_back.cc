#include "hlojit/tools/tensors/fed_back.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace hlojit {
namespace {

using Keys = std::vector<absl::string_view>;

// The results from `begin` on that share their first `depth` keys. Both results and parameters are
// trees that have been flattened in one way, so a subtree is a run of them.
struct Part {
  int begin;
  int count;
  size_t depth;
};

class Matcher {
 public:
  Matcher(absl::Span<const StoredTensor> results, absl::Span<const ParameterArray> arrays,
          std::vector<bool> is_free)
      : results_(results),
        arrays_(arrays),
        is_free_(std::move(is_free)),
        fed_{std::vector(results.size(), -1)} {
    for (const StoredTensor& result : results) result_keys_.push_back(KeysInPath(result.name));
    for (const ParameterArray& array : arrays) {
      const Keys& keys = parameter_keys_.emplace_back(KeysInPath(PathOf(array)));
      if (!keys.empty()) first_by_name_.try_emplace(keys[0], parameter_keys_.size() - 1);
    }
  }

  FedBack Run() && {
    const Part all = {0, static_cast<int>(results_.size()), 1};
    FeedByName(all);
    CollectUnnamed(all);
    std::map<std::vector<int>, std::pair<size_t, size_t>> alike;  // How many, and how many so far.
    for (const auto& [part, places] : unnamed_) ++alike[places].first;
    bool is_in_place = true;
    int next = 0;
    for (const auto& [part, places] : unnamed_) {
      auto& [count, turn] = alike[places];
      is_in_place &= std::exchange(next, part.begin + part.count) == part.begin &&
                     std::ranges::binary_search(places, part.begin);
      // A loss must not become a learning rate.
      const Shape& shape = results_[part.begin].value.shape();
      const bool may_be_loss =
          IsLeaf(part) && shape.is_scalar() && IsFloat(arrays_[places[0]].shape.type());
      if (count == places.size() && !may_be_loss) {
        Guess(part, places[turn++]);
      } else if (is_in_place && !(may_be_loss && part.begin > 0 && next == all.count)) {
        Guess(part, part.begin);
      }
    }
    return std::move(fed_);
  }

 private:
  bool IsLeaf(const Part& part) const { return result_keys_[part.begin].size() <= part.depth; }
  absl::string_view KeyOf(const Part& part) const {
    return result_keys_[part.begin][part.depth - 1];
  }
  bool IsPosition(const Part& part) const { return WithoutNumber(KeyOf(part)).empty(); }

  std::vector<Part> Children(const Part& part) const {
    std::vector<Part> children;
    for (int i = part.begin; i < part.begin + part.count && part.depth < kMaxDepth; ++i) {
      if (result_keys_[i].size() <= part.depth) continue;
      Part* last = children.empty() ? nullptr : &children.back();
      if (last != nullptr && last->begin + last->count == i &&
          KeyOf(*last) == result_keys_[i][part.depth]) {
        ++last->count;
      } else {
        children.push_back({i, 1, part.depth + 1});
      }
    }
    return children;
  }

  absl::string_view ArgumentAt(int i) const {
    return i >= 0 && i < arrays_.size() && !parameter_keys_[i].empty() ? parameter_keys_[i][0] : "";
  }

  // Whether the arrays from `start` on are one whole argument, like `part`. A parameter without a
  // name may have any keys.
  bool Fits(const Part& part, int start) const {
    if (start < 0 || start + part.count > arrays_.size()) return false;
    absl::string_view argument;
    for (int i = 0; i < part.count; ++i) {
      const Keys& keys = parameter_keys_[start + i];
      if (!is_free_[start + i] || fed_.positions[part.begin + i] >= 0) return false;
      if (keys.empty()) continue;
      if (argument.empty()) argument = keys[0];
      if (keys[0] != argument ||
          absl::MakeSpan(keys).subspan(1) !=
              absl::MakeSpan(result_keys_[part.begin + i]).subspan(part.depth)) {
        return false;
      }
    }
    if (argument.empty()) {
      // Shapes alone cannot tell the tuple of all results from a list of weights.
      if (part.depth == 1 && !IsLeaf(part) && WithoutNumber(result_keys_[part.begin][1]).empty()) {
        return false;
      }
    } else if (ArgumentAt(start - 1) == argument || ArgumentAt(start + part.count) == argument) {
      return false;
    }
    for (int i = 0; i < part.count; ++i) {
      if (!InterpretAs(results_[part.begin + i], arrays_[start + i].shape).ok()) return false;
    }
    return true;
  }

  void Feed(const Part& part, int start) {
    for (int i = 0; i < part.count; ++i) {
      fed_.positions[part.begin + i] = start + i;
      is_free_[start + i] = false;
    }
  }

  void Guess(const Part& part, int start) {
    if (!Fits(part, start)) return;
    Feed(part, start);
    const auto positions = absl::MakeSpan(result_keys_[part.begin]).subspan(1, part.depth - 1);
    fed_.guesses.push_back(absl::StrCat(
        "result", positions.empty() ? "" : absl::StrCat("[", absl::StrJoin(positions, "]["), "]"),
        " to ", ArgumentAt(start).empty() ? arrays_[start].name : ArgumentAt(start)));
  }

  void FeedByName(const Part& part) {
    // The argument may begin with leaves that have no names.
    if (const auto first = first_by_name_.find(KeyOf(part)); first != first_by_name_.end()) {
      for (int start = first->second; start > first->second - part.count; --start) {
        if (Fits(part, start)) return Feed(part, start);
      }
    }
    for (const Part& child : Children(part)) FeedByName(child);
  }

  // The largest parts that some argument is like. One under another name is not meant for it.
  void CollectUnnamed(const Part& part) {
    std::vector<int> places;
    for (int start = 0; start < arrays_.size(); ++start) {
      if (!Fits(part, start)) continue;
      places.push_back(start);
      start += part.count - 1;
    }
    if (!places.empty()) return unnamed_.push_back({part, std::move(places)});
    for (const Part& child : Children(part)) {
      if (IsPosition(child)) CollectUnnamed(child);
    }
  }

  static constexpr size_t kMaxDepth = 64;  // Bounds the recursion.

  const absl::Span<const StoredTensor> results_;
  const absl::Span<const ParameterArray> arrays_;
  std::vector<bool> is_free_;
  FedBack fed_;
  std::vector<Keys> result_keys_, parameter_keys_;
  absl::flat_hash_map<absl::string_view, int> first_by_name_;
  std::vector<std::pair<Part, std::vector<int>>> unnamed_;  // Each with where it could go.
};

}  // namespace

bool IsResultName(absl::string_view name) {
  return name == "result" || absl::StartsWith(name, "result[") || absl::StartsWith(name, "result.");
}

FedBack FeedBack(absl::Span<const StoredTensor> results, absl::Span<const ParameterArray> arrays,
                 std::vector<bool> is_free) {
  return Matcher(results, arrays, std::move(is_free)).Run();
}

}  // namespace hlojit
