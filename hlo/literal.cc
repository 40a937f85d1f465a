#include "hlojit/hlo/literal.h"

#include <cstring>
#include <new>
#include <utility>

#include "absl/hash/hash.h"
#include "hlojit/hlo/element.h"
#include "hlojit/hlo/status.h"

namespace hlojit {
namespace {

constexpr std::align_val_t kAlignment{64};

std::shared_ptr<std::byte> Allocate(int64_t size) {
  return {static_cast<std::byte*>(::operator new(size, kAlignment)),
          [](std::byte* bytes) { ::operator delete(bytes, kAlignment); }};
}

Literal TakeLeaves(const Shape& shape, absl::Span<const Literal>& leaves) {
  if (!shape.is_tuple()) {
    HLOJIT_CHECK(!leaves.empty());
    return std::exchange(leaves, leaves.subspan(1)).front();
  }
  std::vector<Literal> elements;
  for (const Shape& element : shape.elements()) elements.push_back(TakeLeaves(element, leaves));
  return Literal::Tuple(std::move(elements));
}

}  // namespace

Literal::Literal(const Shape& shape) : shape_(shape) {
  for (const Shape& element : shape.elements()) elements_.emplace_back(element);
  if (shape.is_tuple()) return;
  shape_.set_layout({});  // Or a constant made of this would claim an order that it does not have.
  data_ = Allocate(shape.byte_size());
  std::memset(data_.get(), 0, shape.byte_size());
}

Literal Literal::Tuple(std::vector<Literal> elements) {
  std::vector<Shape> shapes;
  for (const Literal& element : elements) shapes.push_back(element.shape());
  Literal tuple;
  tuple.shape_ = Shape::Tuple(std::move(shapes));
  tuple.elements_ = std::move(elements);
  return tuple;
}

Literal Literal::FromLeaves(const Shape& shape, absl::Span<const Literal> leaves) {
  return TakeLeaves(shape, leaves);
}

Literal Literal::Scalar(ElementType type, long double value) {
  Literal scalar{Shape(type)};
  scalar.SetNumber(0, value);
  return scalar;
}

std::vector<Literal> Literal::Leaves() const {
  if (!shape_.is_tuple()) return {*this};
  std::vector<Literal> leaves;
  for (const Literal& element : elements_) {
    for (Literal& leaf : element.Leaves()) leaves.push_back(std::move(leaf));
  }
  return leaves;
}

std::byte* Literal::mutable_data() {
  if (data_.use_count() > 1) {
    const std::shared_ptr<std::byte> shared = std::exchange(data_, Allocate(shape_.byte_size()));
    std::memcpy(data_.get(), shared.get(), shape_.byte_size());
  }
  return data_.get();
}

Literal Literal::Reinterpreted(const Shape& shape) const {
  HLOJIT_CHECK(!shape.is_tuple() && shape.byte_size() == shape_.byte_size());
  Literal literal = *this;
  literal.shape_ = shape;
  return literal;
}

uint64_t Literal::Bits(int64_t i) const {
  const int size = ByteWidth(ComponentType(shape_.type()));
  uint64_t bits = 0;
  std::memcpy(&bits, data() + i * size, size);
  return bits;
}

void Literal::SetBits(int64_t i, uint64_t bits) {
  const ElementType type = ComponentType(shape_.type());
  bits = Element::FromBits(type, bits).bits;
  std::memcpy(mutable_data() + i * ByteWidth(type), &bits, ByteWidth(type));
}

long double Literal::Number(int64_t i) const {
  return Element{ComponentType(shape_.type()), Bits(i)}.Number();
}

void Literal::SetNumber(int64_t i, long double value) {
  SetBits(i, Element::FromNumber(ComponentType(shape_.type()), value).bits);
}

bool Literal::IsSplat() const {
  if (!shape_.is_array() || shape_.element_count() == 0) return false;
  const int size = ByteWidth(shape_.type());
  return std::memcmp(data(), data() + size, shape_.byte_size() - size) == 0;
}

bool Literal::operator==(const Literal& other) const {
  if (shape_ != other.shape_ || elements_ != other.elements_) return false;
  return data_ == other.data_ || std::memcmp(data(), other.data(), shape_.byte_size()) == 0;
}

size_t Literal::Hash() const {
  const size_t size = shape_.is_tuple() ? 0 : shape_.byte_size();
  size_t hash =
      absl::HashOf(shape_, absl::string_view(reinterpret_cast<const char*>(data()), size));
  for (const Literal& element : elements_) hash = absl::HashOf(hash, element.Hash());
  return hash;
}

}  // namespace hlojit
