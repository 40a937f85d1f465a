// The small form in which StableHLO's text and bytecode meet: MLIR's ops, regions and attributes,
// with none of their syntax. Both
//
//   %2 = stablehlo.transpose %1, dims = [1, 0] : (tensor<2x?xf32>) -> tensor<?x2xf32>
//
// and its bytecode become an Operation with the row "transpose" of the op table, one operand, one
// result of the type f32[?,2], and the attribute "permutation". converter.h turns a Program into
// HLO.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/container/node_hash_set.h"
#include "absl/strings/string_view.h"
#include "hlojit/hlo/literal.h"
#include "hlojit/hlo/source.h"

namespace hlojit::stablehlo {

struct Attribute;
struct Operation;
struct OpRow;

// Bounds the readers' recursion, and leaves room for the deepest regions that HLO allows.
inline constexpr int kMaxSyntaxDepth = 300;

struct Number {
  ElementType type;   // A flag is a pred.
  long double value;  // Exact for every type.
};

struct Tensor {
  Shape shape;
  std::optional<Literal> value;  // A scalar if all elements are alike. Empty if it was elided.
};

using List = std::vector<const Attribute*>;
using Dictionary = std::vector<std::pair<absl::string_view, const Attribute*>>;

// Symbols and the values of enums are strings. Another dialect's attribute is std::monostate.
struct Attribute {
  std::variant<std::monostate, Number, absl::string_view, Tensor, List, Dictionary> value;
};

// Null if `attribute` is null or holds something else.
template <typename T>
const T* As(const Attribute* attribute) {
  return attribute != nullptr ? std::get_if<T>(&attribute->value) : nullptr;
}
// Null if the key is missing.
const Attribute* Find(const Dictionary& dictionary, absl::string_view key);
// Empty if `attribute` is null or holds something else.
const Dictionary& OrEmpty(const Attribute* attribute);
// The integers of a number, a tensor or nested lists, in order. Nothing if it holds anything else.
std::optional<DimVector> IntegersIn(const Attribute& attribute);

// A name, a line of the user's program, or only other locations.
struct Location {
  absl::string_view name;
  absl::string_view file;
  int32_t line = 0;
  absl::InlinedVector<const Location*, 1> parts;
  const Location* caller = nullptr;  // Of a call site, whose one part is the callee.
};
// The first name and the first line, depth first.
Metadata MetadataOf(const Location* location);

// The call stacks of locations. Most share their callers, which are made once.
class CallStacks {
 public:
  CallStack Of(const Location* location);

 private:
  CallStack OnTop(const Location& location, absl::string_view function, CallStack caller,
                  int& budget);

  absl::flat_hash_map<const Location*, CallStack> callers_;
};

// An op's result or a region's argument, by its position in Program::values.
using ValueId = int32_t;
struct Value {
  const Shape* type;
  absl::string_view name;              // Only in text.
  const Location* location = nullptr;  // Only of an argument, as is the range.
  SourceRange range;
  // In bytecode, the values of other dialects' ops have MLIR's own types, whose codes change
  // between its versions. They are not read, and `type` is the empty tuple. A cast to VHLO follows.
  bool has_type = true;
};

struct Region {
  std::vector<ValueId> arguments;
  std::vector<Operation> ops;
};

struct Operation {
  absl::string_view name;      // As written: "stablehlo.add", "vhlo.add_v1".
  const OpRow* row = nullptr;  // Null if we do not know it, which matters only once it is reached.
  absl::InlinedVector<ValueId, 4> operands;
  absl::InlinedVector<ValueId, 4> results;
  // Under VHLO's names. The fields of a struct such as #stablehlo.gather<...> stand here too.
  Dictionary attributes;
  std::vector<Region> regions;
  const Location* location = nullptr;
  SourceRange range;
};

// The operands of the region's last op.
absl::Span<const ValueId> ReturnedBy(const Region& region);
// Of argument or result `i` of a function, as `key` says: "arg_attrs" or "res_attrs".
const Dictionary& AttributesOf(const Operation& function, absl::string_view key, size_t i);

// Owns all that its ops point to.
class Program {
 public:
  explicit Program(std::shared_ptr<const SourceFile> source) : source(std::move(source)) {}
  Program(const Program&) = delete;

  absl::string_view Keep(absl::string_view text) { return *strings_.emplace(text).first; }
  const Shape* Keep(Shape type) { return &types_.emplace_back(std::move(type)); }
  Attribute* Keep(Attribute attribute) { return &attributes_.emplace_back(std::move(attribute)); }
  Location* Keep(Location location) { return &locations_.emplace_back(std::move(location)); }
  ValueId Define(Value value);

  const Shape& TypeOf(ValueId id) const { return *values[id].type; }
  // `error`, pointing at `op`.
  absl::Status Locate(const absl::Status& error, const Operation& op) const;

  std::shared_ptr<const SourceFile> source;
  Operation module;  // Its one region holds the functions.
  std::vector<Value> values;

 private:
  absl::node_hash_set<std::string> strings_;
  std::deque<Shape> types_;
  std::deque<Attribute> attributes_;
  std::deque<Location> locations_;
};

}  // namespace hlojit::stablehlo
