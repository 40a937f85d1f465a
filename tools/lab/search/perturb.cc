#include "hlojit/tools/lab/search/perturb.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

namespace hlojit {
namespace {

void Perturb(Literal& array, std::mt19937_64& random) {
  const ElementType type = ComponentType(array.shape().type());
  if (!IsFloat(type)) return;
  const int64_t count = array.shape().byte_size() / ByteWidth(type);
  long double low = std::numeric_limits<long double>::infinity(), high = -low;
  bool is_whole = true;
  for (int64_t i = 0; i < count; ++i) {
    const long double x = array.Number(i);
    if (!std::isfinite(x)) continue;
    low = std::min(low, x);
    high = std::max(high, x);
    is_whole &= x == std::floor(x);
  }
  if (is_whole) return;
  std::uniform_real_distribution<double> step(-1.0 / 16, 1.0 / 16);
  for (int64_t i = 0; i < count; ++i) {
    const long double x = array.Number(i);
    const long double reach = count > 1 ? std::min(std::abs(x), (high - low) / 2) : std::abs(x);
    if (std::isfinite(x)) array.SetNumber(i, x + reach * step(random));
  }
}

}  // namespace

std::vector<Literal> Perturbed(absl::Span<const Literal> arguments, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<Literal> moved;
  for (const Literal& argument : arguments) {
    std::vector<Literal> leaves = argument.Leaves();
    for (Literal& leaf : leaves) Perturb(leaf, random);
    moved.push_back(Literal::FromLeaves(argument.shape(), leaves));
  }
  return moved;
}

}  // namespace hlojit
