#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "hlojit/hlo/status.h"
#include "hlojit/tools/tensors/formats.h"

namespace hlojit {
namespace {

using enum ElementType;

constexpr absl::string_view kMagic = "\x93NUMPY";

struct Dtype {
  absl::string_view code;  // A `descr` without its byte order.
  ElementType type;
  bool is_raw = false;
};
constexpr Dtype kDtypes[] = {
    {"b1", kPred},     {"i1", kS8},        {"i2", kS16}, {"i4", kS32},   {"i8", kS64},
    {"u1", kU8},       {"u2", kU16},       {"u4", kU32}, {"u8", kU64},   {"f2", kF16},
    {"f4", kF32},      {"f8", kF64},       {"c8", kC64}, {"c16", kC128}, {"f1", kF8E5M2},
    {"V1", kU8, true}, {"V2", kU16, true},
};

struct Header {
  absl::string_view descr;
  bool fortran_order = false;
  DimVector dims;
};

// The header is a Python dictionary. Returns the text that follows `'key':`, or none.
absl::string_view ValueOf(absl::string_view dictionary, absl::string_view key) {
  for (const absl::string_view quote : {"'", "\""}) {
    const std::string quoted = absl::StrCat(quote, key, quote);
    const size_t at = dictionary.find(quoted);
    if (at == absl::string_view::npos) continue;
    absl::string_view rest =
        absl::StripLeadingAsciiWhitespace(dictionary.substr(at + quoted.size()));
    if (absl::ConsumePrefix(&rest, ":")) return absl::StripLeadingAsciiWhitespace(rest);
  }
  return "";
}

std::optional<absl::string_view> Enclosed(absl::string_view text, char open, char close) {
  const size_t end = text.find(close, 1);
  if (end == absl::string_view::npos || text[0] != open) return std::nullopt;
  return text.substr(1, end - 1);
}

absl::StatusOr<Header> ParseHeader(absl::string_view text) {
  const absl::string_view descr = ValueOf(text, "descr");
  if (absl::StartsWith(descr, "[")) {
    return Unimplemented("the array is structured; save each field as an array of its own");
  }
  const std::optional name =
      Enclosed(descr, '\'', '\'') ? Enclosed(descr, '\'', '\'') : Enclosed(descr, '"', '"');
  if (!name) return InvalidArgument("the .npy header has no valid 'descr'");
  const absl::string_view order = ValueOf(text, "fortran_order");
  Header header = {*name, absl::StartsWith(order, "True")};
  if (!header.fortran_order && !absl::StartsWith(order, "False")) {
    return InvalidArgument("the .npy header has no valid 'fortran_order'");
  }
  const std::optional sizes = Enclosed(ValueOf(text, "shape"), '(', ')');
  if (!sizes) return InvalidArgument("the .npy header has no valid 'shape'");
  for (const absl::string_view size : absl::StrSplit(*sizes, ',', absl::SkipWhitespace())) {
    // Python 2 wrote long integers as `3L`.
    if (!absl::SimpleAtoi(absl::StripSuffix(size, "L"), &header.dims.emplace_back())) {
      return InvalidArgument("the .npy header has no valid 'shape'");
    }
  }
  return header;
}

// Removes the magic number, the version and the header from `bytes`, and returns the header.
absl::StatusOr<absl::string_view> TakeHeader(absl::string_view& bytes) {
  constexpr size_t kLengthOffset = kMagic.size() + 2;
  if (!IsNpy(bytes)) return InvalidArgument("not in the .npy format");
  absl::Status cut_short = InvalidArgument("the file ends within its .npy header");
  if (bytes.size() < kLengthOffset + sizeof(uint32_t)) return cut_short;
  const int version = static_cast<uint8_t>(bytes[kMagic.size()]);
  if (version < 1 || version > 3) {
    return InvalidArgument(".npy version ", version, " is unknown; versions 1 to 3 can be read");
  }
  const int length_size = version == 1 ? 2 : 4;
  const uint64_t length = ReadLittleEndian(bytes.substr(kLengthOffset), length_size);
  bytes.remove_prefix(kLengthOffset + length_size);
  if (length > bytes.size()) return cut_short;
  return std::exchange(bytes, bytes.substr(length)).substr(0, length);
}

void SwapBytes(Literal& array) {
  const int width = ByteWidth(ComponentType(array.shape().type()));
  std::byte* const begin = array.mutable_data();
  std::byte* const end = begin + array.shape().byte_size();
  for (std::byte* element = begin; element != end; element += width) {
    std::reverse(element, element + width);
  }
}

// `stored` has the right shape, but its bytes are in column-major order.
Literal FromColumnMajor(const Literal& stored) {
  const Shape& shape = stored.shape();
  const int width = ByteWidth(shape.type());
  const DimVector strides = RowMajorStrides(shape.dims());
  Literal array(shape);
  std::byte* const data = array.mutable_data();
  DimVector index(shape.rank(), 0);
  int64_t position = 0;
  for (int64_t i = 0, count = shape.element_count(); i < count; ++i) {
    std::memcpy(data + position * width, stored.data() + i * width, width);
    for (int64_t d = 0; d < shape.rank(); ++d) {
      position += strides[d];
      if (++index[d] < shape.dim(d)) break;
      position -= std::exchange(index[d], 0) * strides[d];
    }
  }
  return array;
}

std::string DescrOf(ElementType type) {
  const Dtype* dtype = std::ranges::find(kDtypes, type, &Dtype::type);
  // NumPy cannot load the "<f1" that it writes for f8e5m2.
  if (dtype == std::end(kDtypes) || type == kF8E5M2) return absl::StrCat("|V", ByteWidth(type));
  return absl::StrCat(ByteWidth(type) == 1 ? "|" : "<", dtype->code);
}

}  // namespace

bool IsNpy(absl::string_view bytes) { return absl::StartsWith(bytes, kMagic); }

absl::StatusOr<StoredTensor> ParseNpy(absl::string_view bytes, Shard shard) {
  HLOJIT_ASSIGN_OR_RETURN(const absl::string_view text, TakeHeader(bytes));
  HLOJIT_ASSIGN_OR_RETURN(const Header header, ParseHeader(text));
  const bool has_byte_order = header.descr.find_first_of("<>|=") == 0;
  const Dtype* dtype =
      std::ranges::find(kDtypes, header.descr.substr(has_byte_order ? 1 : 0), &Dtype::code);
  if (dtype == std::end(kDtypes)) {
    return Unimplemented("the dtype ", Quoted(header.descr), " is not a number type of HLO");
  }
  StoredTensor whole;  // In Fortran order, a slice is spread over all of the file.
  if (header.fortran_order) {
    HLOJIT_ASSIGN_OR_RETURN(whole, TensorFromBytes(dtype->type, header.dims, bytes, {}));
    whole.value = FromColumnMajor(whole.value);
    bytes = BytesOf(whole.value);
  }
  HLOJIT_ASSIGN_OR_RETURN(StoredTensor tensor,
                          TensorFromBytes(dtype->type, header.dims, bytes, shard));
  if (header.descr[0] == '>') SwapBytes(tensor.value);
  tensor.is_raw = dtype->is_raw;
  return tensor;
}

std::string SerializeNpy(const Literal& array) {
  constexpr absl::string_view kVersion("\x01\x00", 2);
  constexpr int kLengthSize = 2;
  constexpr int kDataAlignment = 64;
  const Shape& shape = array.shape();
  std::string header =
      absl::StrCat("{'descr': '", DescrOf(shape.type()), "', 'fortran_order': False, 'shape': (",
                   absl::StrJoin(shape.dims(), ", "), shape.rank() == 1 ? "," : "", "), }");
  const size_t unpadded = kMagic.size() + kVersion.size() + kLengthSize + header.size() + 1;
  header.append(-unpadded % kDataAlignment, ' ').push_back('\n');
  return absl::StrCat(kMagic, kVersion, LittleEndian(header.size(), kLengthSize), header,
                      BytesOf(array));
}

}  // namespace hlojit
