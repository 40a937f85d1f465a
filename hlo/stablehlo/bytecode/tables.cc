// The numbers in the switches below are the codes of MLIR's builtin dialect, of VHLO and of Shardy,
// which never change.
#include "hlojit/hlo/stablehlo/bytecode/tables.h"

#include <algorithm>

#include "absl/strings/str_split.h"
#include "hlojit/hlo/element.h"
#include "hlojit/hlo/stablehlo/types.h"

namespace hlojit::stablehlo {
namespace {

using enum ElementType;

// VHLO's enums, with their values from 0.
constexpr std::pair<uint64_t, absl::string_view> kEnums[] = {
    {3, "EQ NE GE GT LE LT"},
    {4, "NOTYPE FLOAT TOTALORDER SIGNED UNSIGNED"},
    {7, "FFT IFFT RFFT IRFFT"},
    {11, "DEFAULT HIGH HIGHEST"},
    {12, "DEFAULT THREE_FRY PHILOX"},
    {13, "INVALID UNIFORM NORMAL"},
    {16, "INVALID NO_TRANSPOSE TRANSPOSE ADJOINT"},
};

Attribute Integer(int64_t value) { return {Number{kS64, static_cast<long double>(value)}}; }

}  // namespace

// The lengths come last first, and count a final NUL.
void Tables::ReadStrings(Cursor section) {
  std::vector<uint64_t> lengths;
  section.List([&] { lengths.push_back(section.Unsigned()); });
  for (size_t i = lengths.size(); i-- > 0;) {
    strings_.push_back(program_.Keep(section.Bytes(lengths[i]).substr(0, lengths[i] - 1)));
  }
}

void Tables::ReadEntries(Cursor offsets, Cursor entries,
                         absl::Span<const absl::string_view> dialects) {
  const uint64_t attribute_count = offsets.Unsigned();
  offsets.Unsigned();  // The rest are types.
  while (!offsets.AtEnd()) {
    const uint64_t dialect = offsets.Unsigned();
    if (!offsets.InRange(dialect, dialects.size(), "dialect")) return;
    const Encoding own = dialects[dialect] == "vhlo"      ? Encoding::kVhlo
                         : dialects[dialect] == "builtin" ? Encoding::kBuiltin
                         : dialects[dialect] == "sdy"     ? Encoding::kShardy
                                                          : Encoding::kOther;
    offsets.List([&] {
      const auto [size, has_own_encoding] = offsets.UnsignedWithFlag();
      (attributes_.size() < attribute_count ? attributes_ : types_)
          .push_back({entries.Part(size), has_own_encoding ? own : Encoding::kOther});
    });
  }
}

absl::string_view Tables::String(Cursor& in, uint64_t index) {
  return in.InRange(index, strings_.size(), "string") ? strings_[index] : "";
}

template <typename T>
const T* Tables::Decoded(Cursor& in, std::vector<Entry>& entries, uint64_t index,
                         const T* Entry::* slot, T (Tables::*decode)(Cursor&, Encoding)) {
  // A cycle ends here too.
  if (depth_ > kMaxSyntaxDepth) in.Fail("entries are nested more than ", kMaxSyntaxDepth, " deep");
  if (!in.InRange(index, entries.size(), &entries == &types_ ? "type" : "attribute")) {
    return program_.Keep(T());
  }
  Entry& entry = entries[index];
  if (entry.*slot == nullptr) {
    Cursor bytes = entry.bytes;
    ++depth_;
    entry.*slot = program_.Keep((this->*decode)(bytes, entry.encoding));
    --depth_;
  }
  return entry.*slot;
}

const Attribute* Tables::AttributeAt(Cursor& in, uint64_t index) {
  return Decoded(in, attributes_, index, &Entry::attribute, &Tables::DecodeAttribute);
}

const Location* Tables::LocationAt(Cursor& in, uint64_t index) {
  return Decoded(in, attributes_, index, &Entry::location, &Tables::DecodeLocation);
}

const Shape* Tables::TypeAt(Cursor& in, uint64_t index) {
  return Decoded(in, types_, index, &Entry::type, &Tables::DecodeType);
}

// ---- Attributes

absl::string_view Tables::ReadStringAttribute(Cursor& in) {
  const auto* string = As<absl::string_view>(ReadAttribute(in));
  if (string == nullptr) in.Fail("a name is no string");
  return string != nullptr ? *string : "";
}

Attribute Tables::ReadList(Cursor& in) {
  List list;
  in.List([&] { list.push_back(ReadAttribute(in)); });
  return {std::move(list)};
}

Attribute Tables::ReadIntegers(Cursor& in) {
  List list;
  in.List([&] { list.push_back(program_.Keep(Integer(in.Signed()))); });
  return {std::move(list)};
}

Attribute Tables::ReadDictionary(Cursor& in) {
  Dictionary dictionary;
  in.List([&] {
    const absl::string_view key = ReadStringAttribute(in);
    dictionary.emplace_back(key, ReadAttribute(in));
  });
  return {std::move(dictionary)};
}

Attribute Tables::ReadNumber(Cursor& in) {
  const Shape& type = *ReadType(in);
  if (!type.is_scalar() || IsComplex(type.type())) {
    in.Fail("a number has the type ", type.ToString());
  }
  if (!in.ok()) return {};
  const uint64_t bits = BitWidth(type.type()) <= 8 ? in.Byte() : in.Signed();
  return {Number{type.type(), Element::FromBits(type.type(), bits).Number()}};
}

Attribute Tables::DecodeAttribute(Cursor& in, Encoding encoding) {
  if (encoding == Encoding::kVhlo) return DecodeVhloAttribute(in, in.Unsigned());
  if (encoding == Encoding::kShardy) return DecodeShardyAttribute(in);
  if (encoding != Encoding::kBuiltin) return {};
  // clang-format off
  switch (in.Unsigned()) {
    case 0:  return ReadList(in);
    case 1:  return ReadDictionary(in);
    case 2:  return {String(in, in.Unsigned())};
    case 4:  return {ReadStringAttribute(in)};  // A symbol.
    case 7:  return {Number{kPred, 1}};         // A key alone.
    case 8:
    case 9:  return ReadNumber(in);
    default: return {};
  }
  // clang-format on
}

Attribute Tables::DecodeVhloAttribute(Cursor& in, uint64_t code) {
  if (const auto* found =
          std::ranges::find(kEnums, code, &std::pair<uint64_t, absl::string_view>::first);
      found != std::end(kEnums)) {
    const std::vector<absl::string_view> names = absl::StrSplit(found->second, ' ');
    const uint64_t value = in.Unsigned();
    return {in.InRange(value, names.size(), "such value of an enum as") ? names[value] : ""};
  }
  switch (code) {
    case 1:
      return ReadList(in);
    case 2:
      return {Number{kPred, in.Unsigned() != 0 ? 1.0L : 0.0L}};
    case 5:  // A custom call's api_version, which is a number in text too.
      return Integer(static_cast<int64_t>(in.Unsigned()));
    case 6:
      return ReadDictionary(in);
    case 8:
    case 9:
      return ReadNumber(in);
    case 10:
      return {Dictionary{{"output_tuple_indices", program_.Keep(ReadIntegers(in))},
                         {"operand_index", program_.Keep(Integer(in.Signed()))},
                         {"operand_tuple_indices", program_.Keep(ReadIntegers(in))}}};
    case 14:
      return {String(in, in.Unsigned())};
    case 15: {
      const Shape& type = *ReadType(in);
      const absl::string_view data = in.Bytes(in.Unsigned());
      if (!in.ok()) return {};
      absl::StatusOr<Tensor> tensor = DecodeTensor(type, std::ssize(data), [&](std::byte* bytes) {
        std::ranges::copy(data, reinterpret_cast<char*>(bytes));
      });
      in.Check(tensor.status());
      return {std::move(tensor).value_or(Tensor())};
    }
    case 18:  // A type's bounds.
      return ReadIntegers(in);
    default:
      return {};
  }
}

// Into the forms of hlo/stablehlo/shardy.h. What follows the fields that those have is not read.
Attribute Tables::DecodeShardyAttribute(Cursor& in) {
  const auto name = [&] { return program_.Keep(Attribute{String(in, in.Unsigned())}); };
  const auto number = [&] { return program_.Keep(Integer(in.Signed())); };
  const auto list = [&] { return program_.Keep(ReadList(in)); };
  switch (const uint64_t code = in.Unsigned()) {
    case 0:  // Manual axes.
    case 5:  // The axes of a dimension.
    case 7:
    case 16:  // A sharding for each value.
      return ReadList(in);
    case 1:
      return {Dictionary{{"name", name()}, {"size", number()}}};
    case 2:
      return {Dictionary{{"axes", list()}, {"device_ids", program_.Keep(ReadIntegers(in))}}};
    case 3:
      return {Dictionary{{"pre_size", number()}, {"size", number()}}};
    case 4: {
      const Attribute* axis = name();
      const auto [factor, is_factor] = in.UnsignedWithFlag();
      Dictionary fields = is_factor ? OrEmpty(AttributeAt(in, factor)) : Dictionary();
      fields.emplace_back("name", axis);
      return {std::move(fields)};
    }
    case 6:
    case 15: {
      Dictionary fields = {{"mesh", ReadAttribute(in)}, {"dims", list()}, {"replicated", list()}};
      if (code == 15) fields.emplace_back("unreduced", list());
      return {std::move(fields)};
    }
    default:
      return {};
  }
}

Location Tables::DecodeLocation(Cursor& in, Encoding encoding) {
  const auto line = [&] {
    return static_cast<int32_t>(std::min<uint64_t>(in.Unsigned(), INT32_MAX));
  };
  Location location;
  switch (encoding == Encoding::kBuiltin ? in.Unsigned() : 0) {
    case 10:  // A call site: the callee, and then the caller. A deep stack is cut, not refused.
      return {.parts = {ReadLocation(in)},
              .caller = depth_ < kMaxSyntaxDepth / 2 ? ReadLocation(in) : nullptr};
    case 11:
      return {.file = ReadStringAttribute(in), .line = line()};
    case 12:
    case 13:  // Fused, without and with an attribute at the end.
      in.List([&] { location.parts.push_back(ReadLocation(in)); });
      return location;
    case 14:
      return {.name = ReadStringAttribute(in), .parts = {ReadLocation(in)}};
    case 22:  // A range: up to four numbers, of which the line is the first.
      return {.file = ReadStringAttribute(in), .line = in.Unsigned() > 0 ? line() : 0};
    default:
      return location;
  }
}

// ---- Types

absl::StatusOr<Shape> Tables::ReadTensorType(Cursor& in, DimSpan bounds) {
  DimVector dims;
  in.List([&] { dims.push_back(in.Signed()); });
  return TensorOf(*ReadType(in), dims, bounds);
}

absl::StatusOr<Shape> Tables::DecodeVhloType(Cursor& in) {
  const uint64_t code = in.Unsigned();
  if (const TypeRow* row =
          code < 64 ? FindType(&TypeRow::vhlo_code, static_cast<int>(code)) : nullptr) {
    return Shape(row->type);
  }
  switch (code) {
    case 1:
      return ComplexOf(*ReadType(in));
    case 20:
      return ReadTensorType(in);
    case 21: {
      const std::optional<DimVector> bounds = IntegersIn(*ReadAttribute(in));
      if (!bounds) return Unimplemented("a tensor with an encoding is not supported");
      return ReadTensorType(in, *bounds);
    }
    case 22:
      return Shape(kToken);
    case 23:
    case 42: {  // A tuple, or a future.
      std::vector<Shape> elements;
      in.List([&] { elements.push_back(*ReadType(in)); });
      return TupleOf(std::move(elements));
    }
    case 24:
    case 30:
      return Unimplemented("quantized types are not supported");
    case 25:
      return Unimplemented("a tensor has to have a known rank");
    case 38:
    case 39:
      return Unimplemented("6-bit floats are not supported");
    default:
      return Unimplemented("the type with VHLO's code ", code, " is not supported");
  }
}

// Only those that numbers in attributes have.
absl::StatusOr<Shape> Tables::DecodeBuiltinType(Cursor& in) {
  const uint64_t code = in.Unsigned();
  const uint64_t width_and_sign = code == 0 ? in.Unsigned() : 0;
  const std::string integer =
      absl::StrCat(width_and_sign % 4 == 2 ? "ui" : "i", width_and_sign / 4);
  if (const TypeRow* row = FindType(&TypeRow::text, integer)) return Shape(row->type);
  if (code == 1) return Shape(kS64);  // An index.
  if (code == 5 || code == 6) return Shape(code == 5 ? kF32 : kF64);
  return Unimplemented("a number of the type with MLIR's code ", code, " is not supported");
}

Shape Tables::DecodeType(Cursor& in, Encoding encoding) {
  absl::StatusOr<Shape> type = Unimplemented("a type of another dialect is not supported");
  if (encoding == Encoding::kVhlo) type = DecodeVhloType(in);
  if (encoding == Encoding::kBuiltin) type = DecodeBuiltinType(in);
  in.Check(type.status());
  return std::move(type).value_or(Shape());
}

}  // namespace hlojit::stablehlo
