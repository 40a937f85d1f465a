#include "hlojit/hlo/analysis/index.h"

#include <algorithm>
#include <random>

#include "gtest/gtest.h"

namespace hlojit {
namespace {

using Assignment = absl::flat_hash_map<const Atom*, int64_t>;

int64_t ValueOf(const Index& index, const Assignment& variables) {
  int64_t sum = index.constant();
  for (const auto [atom, factor] : index.terms()) {
    int64_t value =
        atom->operands.empty() ? variables.at(atom) : ValueOf(atom->operands[0], variables);
    if (atom->divisor != 0) {
      EXPECT_GE(value, 0);
    }
    if (atom->kind == Atom::Kind::kQuotient) value /= atom->divisor;
    if (atom->kind == Atom::Kind::kRemainder) value %= atom->divisor;
    if (atom->kind == Atom::Kind::kClamp) value = std::clamp(value, atom->low, atom->high);
    sum += factor * value;
  }
  return sum;
}

TEST(IndexTest, SimplifiedExpressionsKeepTheirValuesAndBounds) {
  std::mt19937 random(1);
  const auto between = [&](int low, int high) {
    return low + static_cast<int>(random() % (high - low + 1));
  };
  for (int trial = 0; trial < 2000; ++trial) {
    IndexPool pool;
    Assignment variables;
    std::vector<std::pair<Index, int64_t>> made;
    for (int i = 0; i < 3; ++i) {
      const int count = between(2, 12);
      made.emplace_back(pool.Variable(count, {.loops = 1}), between(0, count - 1));
      variables[made.back().first.terms()[0].atom] = made.back().second;
    }
    for (int step = 0; step < 10; ++step) {
      const auto [x, a] = made[random() % made.size()];
      const auto [y, b] = made[random() % made.size()];
      const int n = between(1, 12);
      const int k = between(-9, 9);
      const int64_t remainder = (a % n + n) % n;
      const int64_t quotient = (a - remainder) / n;
      const std::pair<Index, int64_t> choices[] = {
          {x * n + y, a * n + b},
          {x * k + n, a * k + n},
          {pool.Divide(x, n), quotient},
          {pool.Remainder(x, n), remainder},
          {pool.Clamp(x, k, k + n), std::clamp<int64_t>(a, k, k + n)},
          {pool.Offset({y, pool.Remainder(x, n)}, {1000, n}), b * n + remainder}};
      const auto [index, expected] = made.emplace_back(choices[random() % std::size(choices)]);
      ASSERT_EQ(ValueOf(index, variables), expected) << "trial " << trial;
      ASSERT_LE(index.low(), expected);
      ASSERT_GE(index.high(), expected);
    }
  }
}

TEST(IndexTest, AReshapeLeavesNoDivision) {
  IndexPool pool;
  const Index offset = pool.Variable(5 * 7 * 11 * 3, {.loops = 1});
  EXPECT_EQ(pool.Offset(pool.PointAt(offset, {5, 7, 1, 11, 3}), {5, 7, 1, 11, 3}), offset);
}

TEST(IndexTest, AnAlignedVectorStaysWithinOneRow) {
  IndexPool pool;
  const Point point = pool.PointAt(pool.Variable(40, {.loops = 1}) * 8 + pool.Lane(8), {5, 64});
  EXPECT_EQ(point[0].dependence().lanes, 1);
  EXPECT_EQ(point[1].LanePart(), pool.Lane(8));
}

}  // namespace
}  // namespace hlojit
