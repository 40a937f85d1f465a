#include "hlojit/hlo/dynamic_results.h"

#include <algorithm>
#include <cstdint>

namespace hlojit {

std::vector<Literal> AtTrueSizes(std::vector<Literal> results) {
  const Literal sizes = results.back();
  results.pop_back();
  const auto* next = reinterpret_cast<const int32_t*>(sizes.data());
  for (Literal& result : results) {
    const Shape shape = result.shape().WithDims(DimVector(next, next + result.shape().rank()));
    next += shape.rank();
    if (shape == result.shape()) continue;
    Literal cut(shape);
    std::copy_n(result.data(), shape.byte_size(), cut.mutable_data());
    result = std::move(cut);
  }
  return results;
}

Literal AsDeclared(const Shape& declared, const Literal& lowered) {
  if (lowered.shape() == declared) return lowered;
  return Literal::FromLeaves(declared, AtTrueSizes(lowered.Leaves()));
}

}  // namespace hlojit
