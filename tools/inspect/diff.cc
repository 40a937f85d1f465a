#include "hlojit/tools/inspect/diff.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"

namespace hlojit {
namespace {

// Positions of two equal lines.
struct Match {
  size_t before;
  size_t after;
};

// The lines that each side has once, in the order of `after`.
std::vector<Match> UniqueMatches(Lines before, Lines after) {
  struct Occurrences {
    int in_before = 0;
    int in_after = 0;
    size_t position = 0;
  };
  absl::flat_hash_map<absl::string_view, Occurrences> lines;
  for (size_t i = 0; i < before.size(); ++i) {
    Occurrences& line = lines[before[i]];
    ++line.in_before;
    line.position = i;
  }
  for (absl::string_view line : after) ++lines[line].in_after;
  std::vector<Match> matches;
  for (size_t i = 0; i < after.size(); ++i) {
    const Occurrences& line = lines[after[i]];
    if (line.in_before == 1 && line.in_after == 1) matches.push_back({line.position, i});
  }
  return matches;
}

// The most matches that are in the order of `before` too, by patience sorting.
std::vector<Match> LongestOrderedRun(const std::vector<Match>& matches) {
  std::vector<size_t> ends;  // By length: the last match of the run that ends earliest.
  std::vector<size_t> previous(matches.size());
  for (size_t i = 0; i < matches.size(); ++i) {
    const auto end = std::ranges::lower_bound(ends, matches[i].before, {},
                                              [&](size_t j) { return matches[j].before; });
    if (end != ends.begin()) previous[i] = end[-1];
    (end == ends.end() ? ends.emplace_back() : *end) = i;
  }
  std::vector<Match> run(ends.size());
  for (size_t i = ends.size(); i-- > 0;) {
    run[i] = matches[ends[i]];
    if (i > 0) ends[i - 1] = previous[ends[i]];
  }
  return run;
}

// Uniqueness is judged again within each gap between anchors, down to this depth.
constexpr int kMaxDepth = 4;

void Keep(size_t count, std::vector<Hunk>& hunks) {
  if (count == 0) return;
  if (hunks.empty() || hunks.back().removed > 0 || !hunks.back().added.empty()) {
    hunks.emplace_back();
  }
  hunks.back().kept += count;
}

void AppendHunks(Lines before, Lines after, int depth, std::vector<Hunk>& hunks) {
  const size_t head = std::ranges::mismatch(before, after).in1 - before.begin();
  before.remove_prefix(head);
  after.remove_prefix(head);
  const size_t tail =
      std::mismatch(before.rbegin(), before.rend(), after.rbegin(), after.rend()).first -
      before.rbegin();
  before.remove_suffix(tail);
  after.remove_suffix(tail);
  Keep(head, hunks);

  std::vector<Match> anchors;
  if (depth < kMaxDepth) anchors = LongestOrderedRun(UniqueMatches(before, after));
  if (!anchors.empty()) {
    anchors.push_back({before.size(), after.size()});
    Match start = {0, 0};
    // Each stretch but the first begins with an anchor, which its own head then keeps.
    for (const Match& end : anchors) {
      AppendHunks(before.subspan(start.before, end.before - start.before),
                  after.subspan(start.after, end.after - start.after), depth + 1, hunks);
      start = end;
    }
  } else if (!before.empty() || !after.empty()) {
    hunks.push_back({0, before.size(), after});
  }
  Keep(tail, hunks);
}

}  // namespace

std::vector<Hunk> Diff(Lines before, Lines after) {
  std::vector<Hunk> hunks;
  AppendHunks(before, after, 0, hunks);
  return hunks;
}

}  // namespace hlojit
