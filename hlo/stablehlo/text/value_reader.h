#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "hlojit/hlo/stablehlo/program.h"
#include "hlojit/hlo/text/scanner.h"

namespace hlojit::stablehlo {

// Of the name with which `text` begins, as it stands after `%`, `@` or `^`.
size_t IdentifierLength(absl::string_view text);

// Reads what stands between the ops of MLIR text: types, attributes and locations. As with the
// Scanner, the first error sticks, and no method gives null.
class ValueReader {
 public:
  ValueReader(text::Scanner& in, Program& program) : in_(in), program_(program) {}

  Shape ReadType();
  // One type, or a list in parentheses.
  std::vector<Shape> ReadTypes();

  // In an op's pretty form, a colon after a number is the op's, and gives the number no type.
  const Attribute* ReadAttribute(bool numbers_have_types = true);
  // Appends the entries of `{key = value, flag}`.
  void ReadDictionary(Dictionary& entries, char open = '{', char close = '}');
  // Appends the nine fields of `[b, 0, f]x[0, i, o]->[b, 0, f]`.
  void ReadConvolutionLabels(Dictionary& entries);
  // `@name` or `@"name"`.
  absl::string_view ReadSymbol();
  absl::string_view ReadString();

  // Shardy's, in shardy_syntax.cc: `<["x"=2]>`, `<@mesh, [{"x"}, {}]>`, a list of those, and
  // `{"x"}`.
  const Attribute* ReadMesh();
  const Attribute* ReadSharding();
  const Attribute* ReadShardings();
  const Attribute* ReadManualAxes();

  // `loc(...)` if it is there, and otherwise null.
  const Location* ReadOptionalLocation();

  // One of the definitions that stand around the module, if it is there: `#name = ...`,
  // `!name = ...` or `{-# resources #-}`.
  bool AcceptDefinition();
  // From a '<' to its '>'.
  void SkipAngleBrackets();

  const Attribute* Integer(int64_t value);
  const Attribute* Integers(DimSpan values);

 private:
  template <typename T>
  T Checked(absl::string_view start, absl::StatusOr<T> value);
  Shape ReadTensorType();
  DimVector ReadBounds();
  Attribute ReadNumber(bool has_type);
  Attribute ReadDialectAttribute();
  // What follows `#sdy.KIND`, or null if it is none of the above.
  const Attribute* AcceptShardyAttribute(absl::string_view kind);
  const Attribute* ReadAxis();
  const Attribute* ReadAxes(char open, char close);
  const Attribute* ReadResource();
  void ReadResources();
  const Location* ReadLocation();
  Location& LocationNamed(absl::string_view name);

  text::Scanner& in_;
  Program& program_;
  absl::flat_hash_map<absl::string_view, Shape> type_aliases_;
  absl::flat_hash_map<absl::string_view, const Attribute*> attribute_aliases_;
  // These two are used before they are defined, and filled in then.
  absl::flat_hash_map<absl::string_view, Location*> locations_;
  absl::flat_hash_map<absl::string_view, std::vector<Tensor*>> resources_;
};

}  // namespace hlojit::stablehlo
