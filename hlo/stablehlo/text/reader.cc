// MLIR's generic form is the same for every op. The pretty forms are each op's own, but nearly all
// are a list of operands, bare values and `key = value`, so one rule reads them, and the op table
// says which attribute each value is.
#include "hlojit/hlo/stablehlo/text/reader.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "hlojit/hlo/stablehlo/op_table.h"
#include "hlojit/hlo/stablehlo/text/value_reader.h"

namespace hlojit::stablehlo {
namespace {

using text::Quoted;
using text::Scanner;

// The attributes whose fields become the op's own.
constexpr absl::string_view kStructKeys[] = {"dimension_numbers", "dot_dimension_numbers",
                                             "ragged_dot_dimension_numbers",
                                             "scatter_dimension_numbers"};

// `%name`, or `%name:count` for several results.
struct ResultGroup {
  absl::string_view name;
  int64_t count = 1;
};

// A region's argument, before the region has begun.
struct Argument {
  absl::string_view name;
  Value value;
};

class Reader {
 public:
  Reader(Scanner& in, Program& program) : in_(in), program_(program), values_(in, program) {}

  void ReadFile() {
    std::vector<Operation> ops;
    while (!in_.AtEnd()) {
      if (values_.AcceptDefinition()) continue;
      const absl::string_view start = in_.rest();
      ops.push_back(ReadOp());
      if (ops.size() > 1 && (IsModule(ops.front()) || IsModule(ops.back()))) {
        in_.Fail(start.substr(0, 1), "a file holds one module, and nothing beside it");
      }
    }
    if (ops.size() == 1 && IsModule(ops[0])) {
      program_.module = std::move(ops[0]);
    } else {
      program_.module.regions.push_back({.ops = std::move(ops)});
    }
  }

 private:
  struct Definition {
    ValueId first;
    int64_t count;
  };

  static bool IsModule(const Operation& op) { return op.name == "builtin.module"; }

  // ---- Values

  absl::string_view ReadName() {
    if (in_.Peek() != '%') in_.Expected("a value, as %name");
    return in_.Take(in_.ok() ? 1 + IdentifierLength(in_.rest().substr(1)) : 0);
  }

  // Gives the next `count` values their name, until the present region ends.
  void Name(absl::string_view name, int64_t count) {
    if (names_.try_emplace(name, Definition{static_cast<ValueId>(program_.values.size()), count})
            .second) {
      visible_.push_back(name);
    } else {
      in_.Fail(name, "there is already a value named ", Quoted(name));
    }
  }

  ValueId ReadUse() {
    const absl::string_view start = in_.rest();
    const auto found = names_.find(ReadName());
    const int64_t index = in_.Accept('#') ? in_.Integer() : 0;
    if (found != names_.end() && index >= 0 && index < found->second.count) {
      return found->second.first + index;
    }
    in_.Fail(in_.Since(start), Quoted(in_.Since(start)), " is not a value that is defined above");
    return 0;
  }

  void ReadUses(Operation& op) {
    in_.List('(', ')', [&] { op.operands.push_back(ReadUse()); });
  }

  // `%x: T {attributes} loc(...)`.
  Argument ReadArgument(List* attributes = nullptr) {
    Argument argument = {ReadName()};
    argument.value.range = in_.RangeOf(argument.name);
    in_.Expect(':');
    argument.value.type = program_.Keep(values_.ReadType());
    if (attributes != nullptr) attributes->push_back(ReadOptionalDictionary());
    argument.value.location = values_.ReadOptionalLocation();
    return argument;
  }

  const Attribute* ReadOptionalDictionary() {
    return in_.Peek() == '{' ? values_.ReadAttribute() : program_.Keep(Attribute{Dictionary()});
  }

  // ---- Regions and ops

  Region ReadRegion(std::vector<Argument> arguments = {}) {
    const Scanner::Nested nested(in_, kMaxSyntaxDepth);
    const size_t outer_names = visible_.size();
    in_.Expect('{');
    if (in_.Accept('^')) {
      in_.Take(IdentifierLength(in_.rest()));
      if (in_.Peek() == '(') in_.List('(', ')', [&] { arguments.push_back(ReadArgument()); });
      in_.Expect(':');
    }
    Region region;
    for (auto& [name, value] : arguments) {
      if (!in_.ok()) break;
      Name(name, 1);
      value.name = program_.Keep(name.substr(1));
      region.arguments.push_back(program_.Define(value));
    }
    while (in_.ok() && !in_.Accept('}')) region.ops.push_back(ReadOp());
    for (; visible_.size() > outer_names; visible_.pop_back()) names_.erase(visible_.back());
    return region;
  }

  void ReadRegions(Operation& op) {
    in_.List('(', ')', [&] { op.regions.push_back(ReadRegion()); });
  }

  Operation ReadOp() {
    absl::InlinedVector<ResultGroup, 1> groups;
    int64_t count = 0;
    if (in_.Peek() == '%') {
      do {
        ResultGroup& group = groups.emplace_back(ResultGroup{ReadName()});
        if (in_.Accept(':')) group.count = std::clamp<int64_t>(in_.Integer(), 0, INT32_MAX);
        count += group.count;
      } while (in_.Accept(','));
      in_.Expect('=');
    }
    Operation op;
    const bool is_generic = in_.Peek() == '"';
    const absl::string_view start = in_.rest();
    op.name = is_generic ? values_.ReadString() : program_.Keep(in_.Word("an op or '}'"));
    const absl::string_view written = in_.Since(start);
    op.range = in_.RangeOf(written);
    if (op.name == "module") op.name = "builtin.module";
    op.row = FindOp(op.name);
    if (op.row == nullptr && !is_generic) in_.Check(written, UnknownOp(op.name));
    if (!in_.ok()) return op;

    std::vector<Shape> types = is_generic ? ReadGeneric(op) : ReadPretty(op, count);
    op.location = values_.ReadOptionalLocation();
    if (groups.empty()) groups.push_back({"", count = std::ssize(types)});
    if (count != types.size()) {
      in_.Fail(written, "this op has ", count, " results, but the types of ", types.size());
    }
    if (!in_.ok()) return op;
    auto type = types.begin();
    for (const auto& [name, size] : groups) {
      if (!name.empty()) Name(name, size);
      const absl::string_view kept = name.empty() ? name : program_.Keep(name.substr(1));
      for (int64_t i = 0; i < size; ++i) {
        op.results.push_back(program_.Define({program_.Keep(std::move(*type++)), kept}));
      }
    }
    return op;
  }

  void ReadAttributes(Operation& op) {
    const absl::string_view start = in_.rest();
    Dictionary entries;
    values_.ReadDictionary(entries);
    for (const auto& [key, value] : entries) {
      const auto* fields = As<Dictionary>(value);
      if (fields != nullptr && key == "channel_handle") {
        if (const Attribute* handle = Find(*fields, "handle")) {
          op.attributes.emplace_back("channel_id", handle);
        }
      } else if (fields != nullptr && op.row != nullptr &&
                 std::ranges::count(kStructKeys, key) > 0) {
        for (const auto& [field, item] : *fields) Set(op, field, item, start.substr(0, 1));
      } else {
        op.attributes.emplace_back(key, value);
      }
    }
  }

  // MLIR allows any key in an op's dictionary, but not elsewhere.
  void Set(Operation& op, absl::string_view key, const Attribute* value, absl::string_view place) {
    const absl::string_view name = AttributeSpelled(*op.row, key);
    if (name.empty()) in_.Fail(place, op.name, " has no attribute ", Quoted(key));
    op.attributes.emplace_back(name, value);
  }

  // `(operands' types) -> results' types`. Gives the latter.
  std::vector<Shape> ReadFunctionType(const Operation& op) {
    const absl::string_view start = in_.rest();
    CheckTypes(start, op.operands, values_.ReadTypes());
    in_.Expect("->");
    return values_.ReadTypes();
  }

  void CheckTypes(absl::string_view start, absl::Span<const ValueId> values,
                  const std::vector<Shape>& types) {
    if (values.size() != types.size()) {
      in_.Fail(in_.Since(start), "there are ", values.size(), " values, but ", types.size(),
               " types");
    }
    for (size_t i = 0; i < values.size() && in_.ok(); ++i) {
      const Value& value = program_.values[values[i]];
      if (*value.type == types[i]) continue;
      in_.Fail(in_.Since(start), "%", value.name, " is ", value.type->ToString(), ", not ",
               types[i].ToString());
    }
  }

  // Each of these gives the results' types.
  std::vector<Shape> ReadGeneric(Operation& op) {
    ReadUses(op);
    if (in_.Accept('<')) {
      ReadAttributes(op);
      in_.Expect('>');
    }
    if (in_.Peek() == '(') ReadRegions(op);
    if (in_.Peek() == '{') ReadAttributes(op);
    in_.Expect(':');
    return ReadFunctionType(op);
  }

  std::vector<Shape> ReadPretty(Operation& op, int64_t result_count) {
    const absl::string_view name = op.row->name;
    if (name == "while") return ReadWhile(op);
    if (name == "reduce") return ReadReduce(op);
    if (name == "chlo.scan") return ReadScan(op);
    if (name == "sdy.manual_computation") return ReadManualComputation(op);
    if (name == "func") {
      ReadFunction(op);
    } else if (name == "builtin.module") {
      if (in_.Peek() == '@') op.attributes.emplace_back("sym_name", values_.ReadAttribute());
      if (in_.AcceptWord("attributes")) ReadAttributes(op);
      op.regions.push_back(ReadRegion());
    } else if (name == "sdy.mesh") {
      op.attributes.emplace_back("sym_name", program_.Keep(Attribute{values_.ReadSymbol()}));
      in_.Expect('=');
      op.attributes.emplace_back("mesh", values_.ReadMesh());
      ReadOptionalDictionary();
    } else {
      return ReadCommonForm(op, result_count);
    }
    return {};
  }

  // ---- The pretty form of most ops

  std::vector<Shape> ReadCommonForm(Operation& op, int64_t result_count) {
    if (in_.Peek() == '{') ReadAttributes(op);
    int bare_values = 0;
    if (!absl::StrContains(":}", in_.Peek()) && in_.PeekWord() != "loc") {
      do {
        ReadItem(op, bare_values);
      } while (in_.Accept(',') || in_.Peek() == '(' ||
               (!in_.PeekWord().empty() && in_.PeekSecond() == '='));
    }
    if (in_.Peek() == '{') ReadAttributes(op);
    if (const auto* constant = As<Tensor>(Find(op.attributes, "value"));
        constant != nullptr && op.row->operands == 0) {
      return {constant->shape};
    }
    if (op.operands.empty() && result_count == 0 && in_.Peek() != ':') return {};
    in_.Expect(':');
    if (in_.Peek() == '(') return ReadFunctionType(op);
    // Where types are left out, those that are given are the last ones.
    const absl::string_view start = in_.rest();
    std::vector<Shape> types = ReadBareTypes();
    if (op.row->name == "return" || absl::StartsWith(in_.rest(), "->")) {
      CheckTypes(start, op.operands, types);
    }
    if (in_.Accept("->")) return values_.ReadTypes();
    if (in_.AcceptWord("to")) return ReadBareTypes();
    types.erase(types.begin(), types.end() - std::min(result_count, std::ssize(types)));
    return types;
  }

  std::vector<Shape> ReadBareTypes() {
    std::vector<Shape> types;
    do {
      types.push_back(values_.ReadType());
    } while (in_.Accept(','));
    return types;
  }

  void ReadItem(Operation& op, int& bare_values) {
    const Scanner::Nested nested(in_, kMaxSyntaxDepth);
    const absl::string_view start = in_.rest();
    if (in_.Peek() == '%') {
      op.operands.push_back(ReadUse());
      if (in_.Peek() == '[') ReadSubscripts(op);
      if (in_.Peek() == '<') op.attributes.emplace_back("sharding", values_.ReadSharding());
    } else if (in_.Peek() == '(') {
      in_.PeekSecond() == '{' ? ReadRegions(op)
                              : in_.List('(', ')', [&] { ReadItem(op, bare_values); });
    } else if (!in_.PeekWord().empty() && in_.PeekSecond() == '=') {
      ReadKeyAndValue(op);
    } else {
      const absl::string_view name = AttributeSpelled(*op.row, absl::StrCat(bare_values++));
      if (name.empty()) in_.Expected("an operand, as %name");
      op.attributes.emplace_back(name, values_.ReadAttribute(/*numbers_have_types=*/false));
      if (absl::StartsWith(start, "\"") && in_.Peek() == '%') {
        ReadItem(op, bare_values);  // A composite.
      }
    }
  }

  // `[0]` of a tuple, or `[0:4:2, 1:3]` of an array.
  void ReadSubscripts(Operation& op) {
    if (op.row->name == "get_tuple_element") {
      in_.Expect('[');
      op.attributes.emplace_back("index", values_.Integer(in_.Integer()));
      return in_.Expect(']');
    }
    const absl::string_view place = in_.rest().substr(0, 1);
    DimVector starts, limits, strides;
    in_.List('[', ']', [&] {
      starts.push_back(in_.Integer());
      in_.Expect(':');
      limits.push_back(in_.Integer());
      strides.push_back(in_.Accept(':') ? in_.Integer() : 1);
    });
    Set(op, "start_indices", values_.Integers(starts), place);
    Set(op, "limit_indices", values_.Integers(limits), place);
    Set(op, "strides", values_.Integers(strides), place);
  }

  void ReadKeyAndValue(Operation& op) {
    const Scanner::Nested nested(in_, kMaxSyntaxDepth);
    const absl::string_view key = in_.Word("a key");
    in_.Expect('=');
    if (key == "batching_dims" || key == "contracting_dims") {
      const absl::string_view role = key.substr(0, key.find('_'));
      Set(op, absl::StrCat("lhs_", role, "_dimensions"), values_.ReadAttribute(), key);
      in_.Expect('x');
      Set(op, absl::StrCat("rhs_", role, "_dimensions"), values_.ReadAttribute(), key);
    } else if (key == "dim_numbers") {
      values_.ReadConvolutionLabels(op.attributes);
    } else if (key == "window") {
      in_.List('{', '}', [&] { ReadKeyAndValue(op); });
    } else if (key == "format") {
      in_.Expect('e');
      Set(op, "exponent_bits", values_.Integer(in_.Integer()), key);
      in_.Expect('m');
      Set(op, "mantissa_bits", values_.Integer(in_.Integer()), key);
    } else {
      Set(op, key, values_.ReadAttribute(/*numbers_have_types=*/false), key);
    }
  }

  // ---- The pretty forms that have regions

  void ReadFunction(Operation& op) {
    if (in_.Peek() != '@') op.attributes.emplace_back("sym_visibility", values_.ReadAttribute());
    op.attributes.emplace_back("sym_name", program_.Keep(Attribute{values_.ReadSymbol()}));
    std::vector<Argument> arguments;
    std::vector<Shape> results;
    List of_arguments, of_results;
    bool is_declaration = false;  // It has only types, and no body.
    in_.List('(', ')', [&] {
      if (in_.Peek() == '%') return arguments.push_back(ReadArgument(&of_arguments));
      is_declaration = true;
      values_.ReadType();
      ReadOptionalDictionary();
    });
    const absl::string_view start = in_.rest().substr(0, 2);
    if (in_.Accept("->") && in_.Peek() != '(') {
      results.push_back(values_.ReadType());
    } else if (start == "->") {
      in_.List('(', ')', [&] {
        results.push_back(values_.ReadType());
        of_results.push_back(ReadOptionalDictionary());
      });
    }
    op.attributes.emplace_back("arg_attrs", program_.Keep(Attribute{std::move(of_arguments)}));
    op.attributes.emplace_back("res_attrs", program_.Keep(Attribute{std::move(of_results)}));
    if (in_.AcceptWord("attributes")) ReadAttributes(op);
    if (is_declaration || (arguments.empty() && in_.Peek() != '{')) return;
    const Region& body = op.regions.emplace_back(ReadRegion(std::move(arguments)));
    if (in_.ok() && !body.ops.empty() && body.ops.back().row == FindOp("return")) {
      CheckTypes(start, body.ops.back().operands, results);
    }
  }

  // `(%i = %x, ...) : types cond {...} do {...}`.
  std::vector<Shape> ReadWhile(Operation& op) {
    std::vector<Argument> state;
    in_.List('(', ')', [&] {
      state.push_back({ReadName()});
      in_.Expect('=');
      op.operands.push_back(ReadUse());
    });
    const absl::string_view start = in_.rest();
    std::vector<Shape> types = in_.Accept(':') ? ReadBareTypes() : std::vector<Shape>();
    CheckTypes(start, op.operands, types);
    for (size_t i = 0; i < state.size() && in_.ok(); ++i) {
      state[i].value.type = program_.Keep(types[i]);
    }
    if (in_.AcceptWord("attributes")) ReadAttributes(op);
    for (const char* keyword : {"cond", "do"}) {
      in_.Expect(keyword);
      op.regions.push_back(ReadRegion(state));
    }
    return types;
  }

  // `(%x init: %zero), ... [applies OP] across dimensions = [...] : type [reducer(...) ... {...}]`.
  std::vector<Shape> ReadReduce(Operation& op) {
    std::vector<ValueId> initial_values;
    do {
      in_.Expect('(');
      op.operands.push_back(ReadUse());
      in_.Expect("init");
      in_.Expect(':');
      initial_values.push_back(ReadUse());
      in_.Expect(')');
    } while (in_.Accept(','));
    op.operands.insert(op.operands.end(), initial_values.begin(), initial_values.end());
    const absl::string_view applied = in_.AcceptWord("applies") ? in_.Word("an op") : "";
    in_.Expect("across");
    ReadKeyAndValue(op);
    if (in_.Peek() == '{') ReadAttributes(op);
    in_.Expect(':');
    std::vector<Shape> types = ReadFunctionType(op);
    if (!in_.ok()) return types;
    if (!applied.empty()) {
      op.regions.push_back(
          RegionThatApplies(applied, op.range, program_.values[initial_values[0]].type));
      return types;
    }
    // Each pair is one array's, but the region takes all the first ones first.
    std::vector<Argument> arguments, seconds;
    for (in_.Expect("reducer"); in_.Accept('('); in_.Expect(')')) {
      arguments.push_back(ReadArgument());
      in_.Expect(',');
      seconds.push_back(ReadArgument());
    }
    arguments.insert(arguments.end(), seconds.begin(), seconds.end());
    op.regions.push_back(ReadRegion(std::move(arguments)));
    return types;
  }

  Region RegionThatApplies(absl::string_view name, SourceRange range, const Shape* type) {
    Region region = {{program_.Define({type, "x"}), program_.Define({type, "y"})}};
    const ValueId result = program_.Define({type, "z"});
    region.ops.push_back(
        {program_.Keep(name), FindOp(name), {region.arguments[0], region.arguments[1]}, {result}});
    region.ops.push_back({"return", FindOp("return"), {result}});
    for (Operation& op : region.ops) op.range = range;
    return region;
  }

  // `(inputs) inits (carries) dimension=0 {...} : type`.
  std::vector<Shape> ReadScan(Operation& op) {
    ReadUses(op);
    const int64_t inputs = std::ssize(op.operands);
    in_.Expect("inits");
    ReadUses(op);
    op.attributes.emplace_back("operandSegmentSizes",
                               values_.Integers({inputs, std::ssize(op.operands) - inputs}));
    ReadKeyAndValue(op);
    if (in_.AcceptWord("attributes")) ReadAttributes(op);
    op.regions.push_back(ReadRegion());
    in_.Expect(':');
    return ReadFunctionType(op);
  }

  // `(operands) in_shardings=[...] out_shardings=[...] manual_axes={...} (arguments) {...} : type`.
  std::vector<Shape> ReadManualComputation(Operation& op) {
    ReadUses(op);
    for (const char* key : {"in_shardings", "out_shardings", "manual_axes"}) {
      in_.Expect(key);
      in_.Expect('=');
      op.attributes.emplace_back(
          key, in_.Peek() == '{' ? values_.ReadManualAxes() : values_.ReadShardings());
    }
    std::vector<Argument> arguments;
    in_.List('(', ')', [&] { arguments.push_back(ReadArgument()); });
    op.regions.push_back(ReadRegion(std::move(arguments)));
    if (in_.Peek() == '{') ReadAttributes(op);
    in_.Expect(':');
    return ReadFunctionType(op);
  }

  Scanner& in_;
  Program& program_;
  ValueReader values_;
  absl::flat_hash_map<absl::string_view, Definition> names_;
  std::vector<absl::string_view> visible_;  // The keys of `names_`, oldest first.
};

}  // namespace

bool IsMlirText(absl::string_view text) {
  Scanner in(text);
  if (in.Accept('#') || in.Accept('!')) {
    return !in.AfterSpace() && !in.Word("").empty() && in.Accept('=');
  }
  if (in.Accept("\"builtin.module\"") || in.Accept("\"func.func\"")) return true;
  if (in.AcceptWord("func.func") || in.AcceptWord("builtin.module") || in.AcceptWord("sdy.mesh")) {
    return true;
  }
  if (!in.AcceptWord("module")) return false;
  // HLO may begin with a computation named `module`, whose first word is followed by '='.
  if (!in.Accept('{')) return in.Peek() == '@' || in.PeekWord() == "attributes";
  return in.Peek() != '%' && in.PeekWord() != "ROOT" && in.PeekSecond() != '=';
}

absl::Status ReadText(absl::string_view text, Program& program) {
  Scanner in(text);
  Reader(in, program).ReadFile();
  return in.ok() ? absl::OkStatus()
                 : Locate(in.error(), *program.source, in.RangeOf(in.error_place()));
}

}  // namespace hlojit::stablehlo
