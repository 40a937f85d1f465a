#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/types/span.h"
#include "hlojit/hlo/shape.h"

namespace hlojit {

// A value: a dense row-major array, a token, or a tuple of values. Copies share their data until
// one of them is written to, so they are cheap, and threads may read one at the same time.
class Literal {
 public:
  Literal() = default;                   // The empty tuple.
  explicit Literal(const Shape& shape);  // Every bit is zero.
  static Literal Tuple(std::vector<Literal> elements);
  // Puts `leaves`, listed depth first, into the tuple structure of `shape`.
  static Literal FromLeaves(const Shape& shape, absl::Span<const Literal> leaves);
  // `value`, converted to `type` as by SetNumber.
  static Literal Scalar(ElementType type, long double value);

  const Shape& shape() const { return shape_; }
  const std::vector<Literal>& elements() const { return elements_; }
  std::vector<Literal> Leaves() const;

  // An array's shape().byte_size() bytes, aligned to 64.
  const std::byte* data() const { return data_.get(); }
  std::byte* mutable_data();
  // The same bytes under another array shape of the same size.
  Literal Reinterpreted(const Shape& shape) const;

  // Element `i` in row-major order. A complex array counts as two components for each element.
  uint64_t Bits(int64_t i) const;  // Zero-extended.
  void SetBits(int64_t i, uint64_t bits);
  long double Number(int64_t i) const;  // Exact for every type.
  // Converts as `convert` does from a float: floats round, integers truncate and saturate.
  void SetNumber(int64_t i, long double value);

  // True for a non-empty array whose elements all have the same bits.
  bool IsSplat() const;

  // Compares shapes and bits: a NaN equals itself, and -0 differs from +0.
  bool operator==(const Literal& other) const;
  size_t Hash() const;

 private:
  Shape shape_;
  std::shared_ptr<std::byte> data_;
  std::vector<Literal> elements_;
};

}  // namespace hlojit
