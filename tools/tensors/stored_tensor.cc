#include "hlojit/tools/tensors/stored_tensor.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "absl/strings/escaping.h"
#include "hlojit/hlo/stablehlo/types.h"
#include "hlojit/hlo/status.h"

namespace hlojit {
namespace {

static_assert(std::endian::native == std::endian::little);

bool NumpyLacks(ElementType type) {
  return (IsNarrowFloat(type) && type != ElementType::kF16) ||
         (IsInteger(type) && BitWidth(type) < 8);
}

// Compiled code relies on the unused bits of a byte being zero.
absl::StatusOr<Literal> ClearUnusedBits(Literal array) {
  const ElementType type = array.shape().type();
  const int mask = (1 << BitWidth(type)) - 1;
  const int64_t count = array.shape().element_count();
  auto* bytes = reinterpret_cast<uint8_t*>(array.mutable_data());
  if (type == ElementType::kPred) {
    for (int64_t i = 0; i < count; ++i) bytes[i] = bytes[i] != 0 ? 1 : 0;
    return array;
  }
  for (int64_t i = 0; i < count; ++i) {
    const bool is_sign_extended = IsSigned(type) && (bytes[i] | mask >> 1) == 0xFF;
    if (bytes[i] > mask && !is_sign_extended) {
      return InvalidArgument("not: it has the byte 0x", absl::Hex(bytes[i]), " at element ", i);
    }
    bytes[i] &= mask;
  }
  return array;
}

}  // namespace

absl::StatusOr<StoredTensor> TensorFromBytes(ElementType type, DimSpan dims, absl::string_view data,
                                             Shard shard) {
  if (dims.size() > kMaxRank) {
    return InvalidArgument("the header gives ", dims.size(), " dimensions; the most is ", kMaxRank);
  }
  const Shape shape(type, dims);
  int64_t bound = ByteWidth(type);
  for (const int64_t size : dims) {
    if (size < 0 || __builtin_mul_overflow(bound, std::max<int64_t>(size, 1), &bound)) {
      return InvalidArgument("the header gives the impossible shape ", shape.ToString());
    }
  }
  if (data.size() != shape.byte_size()) {
    return InvalidArgument("the header gives ", shape.ToString(), ", which takes ",
                           shape.byte_size(), " bytes, but the data has ", data.size());
  }
  StoredTensor tensor{.lacks_axis_of = shard.count};
  if (shard.count > 0 && !dims.empty() && dims[0] == shard.count) {
    tensor = {.slice_of = shard.count};
    dims.remove_prefix(1);
    data = data.substr(data.size() / shard.count * shard.index, data.size() / shard.count);
  }
  tensor.value = Literal(Shape(type, dims));
  std::ranges::copy(data, reinterpret_cast<char*>(tensor.value.mutable_data()));
  return tensor;
}

absl::StatusOr<StoredTensor> AsMember(absl::string_view name, absl::StatusOr<StoredTensor> read) {
  if (absl::IsUnimplemented(read.status())) {
    read = StoredTensor{.unreadable = std::string(read.status().message())};
  }
  if (!read.ok()) return InvalidArgument(Quoted(name), ": ", read.status().message());
  read->name = std::string(name);
  return read;
}

absl::string_view BytesOf(const Literal& array) {
  return {reinterpret_cast<const char*>(array.data()),
          static_cast<size_t>(array.shape().byte_size())};
}

absl::StatusOr<Literal> InterpretAs(const StoredTensor& tensor, const Shape& shape) {
  if (!tensor.unreadable.empty()) return InvalidArgument("of no use: ", tensor.unreadable);
  const Shape& stored = tensor.value.shape();
  const int width = ByteWidth(stored.type());
  const bool type_fits = tensor.is_raw
                             ? NumpyLacks(shape.type()) && ByteWidth(shape.type()) == width
                             : stored.type() == shape.type();
  if (!type_fits && tensor.is_raw) {
    const std::string text = stored.ToString();
    return InvalidArgument("raw ", width, "-byte elements ", text.substr(text.find('[')));
  }
  const std::string found = (type_fits ? stored.WithType(shape.type()) : stored).ToString();
  if (tensor.lacks_axis_of > 0) {
    return InvalidArgument(found, "\nnote: an input needs a leading axis of ", tensor.lacks_axis_of,
                           ", with one slice for each device");
  }
  const Shape typed = stored.WithType(shape.type());
  if (!type_fits || !stablehlo::Fits(typed, shape)) {
    return InvalidArgument(tensor.slice_of > 0 ? absl::StrCat(tensor.slice_of, " slices of ") : "",
                           found);
  }
  Literal array = tensor.value.Reinterpreted(stablehlo::HasUnknownSize(shape) ? typed : shape);
  return BitWidth(shape.type()) < 8 ? ClearUnusedBits(std::move(array)) : array;
}

uint64_t ReadLittleEndian(absl::string_view bytes, int size) {
  uint64_t value = 0;
  std::memcpy(&value, bytes.data(), size);
  return value;
}

std::string LittleEndian(uint64_t value, int size) {
  return std::string(reinterpret_cast<const char*>(&value), size);
}

std::string Quoted(absl::string_view text) {
  return absl::StrCat("'", absl::Utf8SafeCHexEscape(text), "'");
}

}  // namespace hlojit
