// A tensor as a file holds it, and what the readers of all formats share.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "hlojit/hlo/literal.h"
#include "hlojit/hlo/shape.h"

namespace hlojit {

// One device's slice of tensors that have a leading axis of `count`. With a count of 0, the whole.
struct Shard {
  int index = 0;
  int count = 0;
};

// What to call the arrays that are written: all different, and UTF-8. With none, they are numbered.
using Names = absl::Span<const std::string>;

struct StoredTensor {
  std::string name;  // Its key in an archive.
  Literal value;
  // An archive may also hold strings and the like. This then says what, and there is no value.
  std::string unreadable;
  // NumPy stores the types that it lacks as raw bytes. `value` is then u8 or u16.
  bool is_raw = false;
  int slice_of = 0;       // If `value` is a slice, how many there are.
  int lacks_axis_of = 0;  // If a slice was wanted, but `value` is whole for want of such an axis.
};

// Row-major, little-endian `data` as a tensor. Refuses dimensions that no array can have, or that
// disagree with the size of `data`, before allocating anything.
absl::StatusOr<StoredTensor> TensorFromBytes(ElementType type, DimSpan dims, absl::string_view data,
                                             Shard shard);
// What reading an archive's member gave, under its name. Unimplemented means that it holds no
// numbers of HLO's, which is an error only once a parameter is to take it.
absl::StatusOr<StoredTensor> AsMember(absl::string_view name, absl::StatusOr<StoredTensor> read);
absl::string_view BytesOf(const Literal& array);

// The tensor as a value of `shape`, whose sizes may be unknown, with each element in its one valid
// encoding. Returns InvalidArgument, saying what was found instead, for any other type or
// dimensions.
absl::StatusOr<Literal> InterpretAs(const StoredTensor& tensor, const Shape& shape);

// The number in the first `size` bytes, and the reverse.
uint64_t ReadLittleEndian(absl::string_view bytes, int size);
std::string LittleEndian(uint64_t value, int size);

// Text from a file, in quotes, and safe to show on a terminal.
std::string Quoted(absl::string_view text);

}  // namespace hlojit
