#include "hlojit/hlo/dynamic_results.h"

#include <algorithm>
#include <cstdint>

namespace hlojit {

std::vector<Shape> TrueShapes(absl::Span<const Shape> bounds, const void* sizes) {
  const auto* next = static_cast<const int32_t*>(sizes);
  std::vector<Shape> shapes;
  for (const Shape& bound : bounds) {
    shapes.push_back(bound.WithDims(DimVector(next, next + bound.rank())));
    next += bound.rank();
  }
  return shapes;
}

std::vector<Literal> AtTrueSizes(std::vector<Literal> results) {
  const Literal sizes = results.back();
  results.pop_back();
  const std::vector<Shape> shapes =
      TrueShapes(Literal::Tuple(results).shape().elements(), sizes.data());
  for (size_t i = 0; i < results.size(); ++i) {
    if (shapes[i] == results[i].shape()) continue;
    Literal cut(shapes[i]);
    std::copy_n(results[i].data(), shapes[i].byte_size(), cut.mutable_data());
    results[i] = std::move(cut);
  }
  return results;
}

Literal AsDeclared(const Shape& declared, const Literal& lowered) {
  if (lowered.shape() == declared) return lowered;
  return Literal::FromLeaves(declared, AtTrueSizes(lowered.Leaves()));
}

}  // namespace hlojit
