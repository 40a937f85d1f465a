#pragma once

#include <cstdint>
#include <vector>

#include "hlojit/hlo/stablehlo/bytecode/cursor.h"
#include "hlojit/hlo/stablehlo/program.h"

namespace hlojit::stablehlo {

// The strings, attributes, locations and types of a bytecode file, to which its ops refer by
// number. Each is decoded once, when it is first asked for. No method gives null.
class Tables {
 public:
  explicit Tables(Program& program) : program_(program) {}

  void ReadStrings(Cursor section);
  // `dialects` has the names by which `offsets` groups the entries.
  void ReadEntries(Cursor offsets, Cursor entries, absl::Span<const absl::string_view> dialects);

  // `in` is where the number was read, and gets the error.
  absl::string_view String(Cursor& in, uint64_t index);
  const Attribute* AttributeAt(Cursor& in, uint64_t index);
  const Location* LocationAt(Cursor& in, uint64_t index);
  const Shape* TypeAt(Cursor& in, uint64_t index);
  bool IsVhloType(uint64_t index) const {
    return index < types_.size() && types_[index].encoding == Encoding::kVhlo;
  }

  // These read the number too.
  const Attribute* ReadAttribute(Cursor& in) { return AttributeAt(in, in.Unsigned()); }
  const Location* ReadLocation(Cursor& in) { return LocationAt(in, in.Unsigned()); }
  const Shape* ReadType(Cursor& in) { return TypeAt(in, in.Unsigned()); }

 private:
  enum class Encoding : uint8_t { kVhlo, kBuiltin, kShardy, kOther };
  struct Entry {
    Cursor bytes;
    Encoding encoding;
    const Attribute* attribute = nullptr;
    const Location* location = nullptr;
    const Shape* type = nullptr;
  };

  template <typename T>
  const T* Decoded(Cursor& in, std::vector<Entry>& entries, uint64_t index, const T* Entry::* slot,
                   T (Tables::*decode)(Cursor&, Encoding));
  Attribute DecodeAttribute(Cursor& in, Encoding encoding);
  Attribute DecodeVhloAttribute(Cursor& in, uint64_t code);
  Attribute DecodeShardyAttribute(Cursor& in);
  Location DecodeLocation(Cursor& in, Encoding encoding);
  Shape DecodeType(Cursor& in, Encoding encoding);
  absl::StatusOr<Shape> DecodeVhloType(Cursor& in);
  absl::StatusOr<Shape> DecodeBuiltinType(Cursor& in);

  absl::string_view ReadStringAttribute(Cursor& in);
  Attribute ReadList(Cursor& in);
  Attribute ReadIntegers(Cursor& in);
  Attribute ReadDictionary(Cursor& in);
  Attribute ReadNumber(Cursor& in);
  absl::StatusOr<Shape> ReadTensorType(Cursor& in, DimSpan bounds = {});

  Program& program_;
  std::vector<absl::string_view> strings_;
  std::vector<Entry> attributes_;
  std::vector<Entry> types_;
  int depth_ = 0;
};

}  // namespace hlojit::stablehlo
