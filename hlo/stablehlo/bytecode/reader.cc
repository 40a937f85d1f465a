// The container of MLIR's bytecode, and the ops in it. A file is a header and then sections:
// tables of strings, op names, attributes and types, and the ops, which refer to those by number.
// Values are numbered too, in the order of their definitions, from the nearest isolated region.
#include "hlojit/hlo/stablehlo/bytecode/reader.h"

#include <array>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "hlojit/hlo/stablehlo/bytecode/tables.h"
#include "hlojit/hlo/stablehlo/op_table.h"
#include "hlojit/hlo/text/scanner.h"

namespace hlojit::stablehlo {
namespace {

constexpr uint64_t kContainerVersion = 6;

enum SectionId : uint8_t {
  kStrings,
  kDialects,
  kEntries,
  kOffsets,
  kOps,
  kResources,
  kResourceOffsets,
  kDialectVersion,
  kProperties,
  kSectionCount
};

// Which of its parts an op has.
enum OpMask : uint8_t {
  kHasDictionary = 0x01,
  kHasResults = 0x02,
  kHasOperands = 0x04,
  kHasSuccessors = 0x08,
  kHasRegions = 0x10,
  kHasUseOrders = 0x20,
  kHasProperties = 0x40,
};

struct Section {
  uint8_t id;
  Cursor data;
};

Section ReadSection(Cursor& in) {
  constexpr uint8_t kIsAligned = 0x80;
  const uint8_t id = in.Byte();
  const uint64_t size = in.Unsigned();
  if ((id & kIsAligned) != 0) {
    const uint64_t alignment = std::max<uint64_t>(in.Unsigned(), 1);
    in.Bytes((alignment - in.offset() % alignment) % alignment);
  }
  return {static_cast<uint8_t>(id & ~kIsAligned), in.Part(size)};
}

// The order in which a value's uses are listed means nothing here.
void SkipUseOrders(Cursor& in, size_t value_count) {
  in.Repeat(value_count > 1 ? in.Unsigned() : 1, [&] {
    if (value_count > 1) in.Unsigned();
    in.Repeat(in.UnsignedWithFlag().value, [&] { in.Unsigned(); });
  });
}

class Reader {
 public:
  explicit Reader(Program& program) : program_(program), tables_(program) {}

  absl::Status Read(absl::string_view bytes) {
    Cursor in(bytes, error_);
    in.Bytes(kBytecodeMagic.size());
    const uint64_t version = in.Unsigned();
    const absl::string_view producer = in.Bytes(in.rest().substr(0, in.rest().find('\0')).size());
    in.Byte();
    if (in.ok() && version != kContainerVersion) {
      return Unimplemented("this is version ", version, " of MLIR's bytecode, from ",
                           text::Quoted(producer), "; StableHLO has used version ",
                           kContainerVersion, " since 1.0");
    }
    std::array<std::optional<Cursor>, kSectionCount> sections;
    while (!in.AtEnd()) {
      const auto [id, data] = ReadSection(in);
      if (in.InRange(id, kSectionCount, "section")) sections[id] = data;
    }
    for (const SectionId id : {kStrings, kDialects, kEntries, kOffsets, kOps}) {
      if (!sections[id]) in.Fail("section ", static_cast<int>(id), " is missing");
    }
    if (!in.ok()) return error_;
    tables_.ReadStrings(*sections[kStrings]);
    const std::vector<absl::string_view> dialects = ReadDialects(*sections[kDialects]);
    // A portable file may name these dialects too, for the token that goes into a shard_map.
    const auto is_unversioned = [](const OpName& op) {
      return absl::StartsWith(op.name, "func.") || absl::StartsWith(op.name, "stablehlo.");
    };
    if (std::ranges::any_of(op_names_, is_unversioned)) {
      return Unimplemented(
          "this bytecode is not portable, so only the build of MLIR that wrote it can read it\n",
          "note: write the module as text, or with jax.export or serialize_portable_artifact");
    }
    tables_.ReadEntries(*sections[kOffsets], *sections[kEntries], dialects);
    if (std::optional<Cursor>& section = sections[kProperties]) {
      section->List([&] { properties_.push_back(section->Part(section->Unsigned())); });
    }
    Region top;
    ReadBlock(*sections[kOps], top, /*next=*/0);
    if (top.ops.size() != 1 || top.ops[0].name != "builtin.module") in.Fail("it holds no module");
    if (in.ok()) program_.module = std::move(top.ops[0]);
    return error_;
  }

 private:
  struct OpName {
    absl::string_view name;
    const OpRow* row;
    std::vector<absl::string_view> properties;
  };
  static constexpr ValueId kUndefined = -1;

  // Gives the dialects' names, and notes those of the ops.
  std::vector<absl::string_view> ReadDialects(Cursor in) {
    std::vector<absl::string_view> dialects;
    in.List([&] {
      const auto [name, has_version] = in.UnsignedWithFlag();
      dialects.push_back(tables_.String(in, name));
      if (has_version) ReadSection(in);
    });
    in.Unsigned();  // The number of op names.
    while (!in.AtEnd()) {
      const uint64_t dialect = in.Unsigned();
      if (!in.InRange(dialect, dialects.size(), "dialect")) break;
      in.List([&] {
        const absl::string_view name = program_.Keep(
            absl::StrCat(dialects[dialect], ".", tables_.String(in, in.UnsignedWithFlag().value)));
        OpName& op = op_names_.emplace_back(OpName{name, FindOp(name)});
        if (op.row != nullptr && (dialects[dialect] == "vhlo" || dialects[dialect] == "sdy")) {
          op.properties = PropertyNames(name, *op.row);
        }
      });
    }
    return dialects;
  }

  // Gives `value` the next of the numbers that its region has reserved.
  ValueId Define(Cursor& in, const Value& value, size_t& next) {
    if (!in.InRange(next, numbered_.size(), "room for value")) return 0;
    return numbered_[next++] = program_.Define(value);
  }

  Value ValueOfType(Cursor& in, uint64_t index) {
    if (tables_.IsVhloType(index)) return {.type = tables_.TypeAt(in, index)};
    return {.type = program_.Keep(Shape()), .has_type = false};
  }

  void ReadBlock(Cursor& in, Region& region, size_t next) {
    const auto [op_count, has_arguments] = in.UnsignedWithFlag();
    if (has_arguments) {
      in.List([&] {
        const auto [type, has_location] = in.UnsignedWithFlag();
        Value argument = ValueOfType(in, type);
        if (has_location) argument.location = tables_.ReadLocation(in);
        region.arguments.push_back(Define(in, argument, next));
      });
      if (in.Byte() != 0) SkipUseOrders(in, region.arguments.size());
    }
    in.Repeat(op_count, [&] {
      Operation& op = region.ops.emplace_back();
      ReadOp(in, op, next);
      if (!in.ok() && !op.name.empty()) error_ = program_.Locate(error_, op);
    });
  }

  Region ReadRegion(Cursor& in) {
    Region region;
    const uint64_t block_count = in.Unsigned();
    if (block_count == 0) return region;
    const uint64_t value_count = in.Unsigned();
    if (block_count > 1) {
      in.Check(Unimplemented("a region has ", block_count, " blocks; StableHLO allows one"));
    }
    if (value_count > in.rest().size()) in.Fail("a region cannot have ", value_count, " values");
    if (++depth_ > kMaxSyntaxDepth) {
      in.Check(InvalidArgument("regions are nested more than ", kMaxSyntaxDepth, " deep"));
    }
    if (!in.ok()) return region;
    const size_t first = numbered_.size();
    numbered_.resize(first + value_count, kUndefined);
    ReadBlock(in, region, first);
    numbered_.resize(first);
    --depth_;
    return region;
  }

  void ReadOp(Cursor& in, Operation& op, size_t& next) {
    const uint64_t index = in.Unsigned();
    if (!in.InRange(index, op_names_.size(), "op name")) return;
    const OpName& name = op_names_[index];
    op.name = name.name;
    op.row = name.row;
    const uint8_t mask = in.Byte();
    op.location = tables_.ReadLocation(in);
    const auto* dictionary =
        (mask & kHasDictionary) != 0 ? As<Dictionary>(tables_.ReadAttribute(in)) : nullptr;
    if ((mask & kHasProperties) != 0) {
      const uint64_t properties = in.Unsigned();
      if (in.InRange(properties, properties_.size(), "set of properties")) {
        ReadProperties(properties_[properties], name, op);
      }
    }
    if (dictionary != nullptr) {
      op.attributes.insert(op.attributes.end(), dictionary->begin(), dictionary->end());
    }
    absl::InlinedVector<uint64_t, 4> types;
    if ((mask & kHasResults) != 0) in.List([&] { types.push_back(in.Unsigned()); });
    if ((mask & kHasOperands) != 0) in.List([&] { op.operands.push_back(ReadUse(in)); });
    if ((mask & kHasSuccessors) != 0) in.Fail("an op jumps to another block");
    if ((mask & kHasUseOrders) != 0) SkipUseOrders(in, types.size());
    if ((mask & kHasRegions) != 0) ReadRegions(in, op);
    for (const uint64_t type : types) {
      op.results.push_back(Define(in, ValueOfType(in, type), next));
    }
  }

  ValueId ReadUse(Cursor& in) {
    const uint64_t number = in.Unsigned();
    if (number < numbered_.size() && numbered_[number] != kUndefined) return numbered_[number];
    in.Fail("value ", number, " is used before it is defined");
    return 0;
  }

  void ReadProperties(Cursor in, const OpName& name, Operation& op) {
    if (op.name == "builtin.module") {
      const auto [symbol, is_present] = in.UnsignedWithFlag();
      if (is_present) op.attributes.emplace_back("sym_name", tables_.AttributeAt(in, symbol));
    }
    for (const absl::string_view key : name.properties) {
      op.attributes.emplace_back(key, tables_.ReadAttribute(in));
    }
    if (!name.properties.empty() && !in.AtEnd()) {
      in.Fail("the op has more attributes than its version has");
    }
  }

  void ReadRegions(Cursor& in, Operation& op) {
    const auto [count, is_isolated] = in.UnsignedWithFlag();
    if (!is_isolated) return in.Repeat(count, [&] { op.regions.push_back(ReadRegion(in)); });
    Cursor section = ReadSection(in).data;
    std::vector<ValueId> outer = std::exchange(numbered_, {});
    section.Repeat(count, [&] { op.regions.push_back(ReadRegion(section)); });
    numbered_ = std::move(outer);
  }

  Program& program_;
  absl::Status error_;
  Tables tables_;
  std::vector<OpName> op_names_;
  std::vector<Cursor> properties_;
  std::vector<ValueId> numbered_;
  int depth_ = 0;
};

}  // namespace

absl::Status ReadBytecode(absl::string_view bytes, Program& program) {
  return Locate(Reader(program).Read(bytes), *program.source, {});
}

}  // namespace hlojit::stablehlo
