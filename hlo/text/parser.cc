#include "hlojit/hlo/parser.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "hlojit/hlo/exceptions_to_status.h"
#include "hlojit/hlo/float_environment.h"
#include "hlojit/hlo/stablehlo.h"
#include "hlojit/hlo/suggest.h"
#include "hlojit/hlo/text/alias_syntax.h"
#include "hlojit/hlo/text/annotations.h"
#include "hlojit/hlo/text/attr_syntax.h"
#include "hlojit/hlo/text/literal_syntax.h"
#include "hlojit/hlo/text/other_formats.h"
#include "hlojit/hlo/text/parsed_instruction.h"
#include "hlojit/hlo/text/result_names.h"
#include "hlojit/hlo/text/scanner.h"
#include "hlojit/hlo/text/shape_syntax.h"
#include "hlojit/hlo/verifier.h"

namespace hlojit {
namespace text {
namespace {

struct OldKey {
  Opcode opcode;
  absl::string_view then, now;
};
constexpr OldKey kOldKeys[] = {{Opcode::kGather, "output_window_dims", "offset_dims"},
                               {Opcode::kGather, "elided_window_dims", "collapsed_slice_dims"},
                               {Opcode::kGather, "gather_dims_to_operand_dims", "start_index_map"},
                               {Opcode::kGather, "window_bounds", "slice_sizes"},
                               {Opcode::kAllReduce, "all_reduce_id", "channel_id"},
                               {Opcode::kCustomCall, "opaque", "backend_config"}};

absl::string_view CurrentKey(Opcode opcode, absl::string_view key) {
  for (const OldKey& old : kOldKeys) {
    if (opcode == old.opcode && key == old.then) return old.now;
  }
  return key;
}

// The instructions of one body, or the computations of the module.
template <typename T>
class NameTable {
 public:
  explicit NameTable(absl::string_view kind) : kind_(kind) {}

  void Define(Scanner& in, absl::string_view name, T* value) {
    if (!values_.emplace(name, value).second && in.ok()) {
      in.Fail(name, "there is already ", kind_, " named ", Quoted(name), ", on line ",
              in.RangeOf(values_.find(name)->first).line);
    }
  }

  // Reads a name. Null after an error.
  T* Read(Scanner& in) const {
    const absl::string_view name = in.Name(absl::StrCat("the name of ", kind_));
    if (const auto found = values_.find(name); found != values_.end()) return found->second;
    std::vector<absl::string_view> names;
    for (const auto& entry : values_) names.push_back(entry.first);
    in.Fail(name, Quoted(name), " is not ", kind_, " that is defined above",
            DidYouMean(name, names));
    return nullptr;
  }

 private:
  absl::string_view kind_;
  absl::flat_hash_map<absl::string_view, T*> values_;
};

struct Body {
  Computation& computation;
  NameTable<Instruction> instructions{"an instruction of this computation"};
};

using KeySet = absl::flat_hash_set<absl::string_view>;

// Recursive descent. A function that gives a pointer gives null only after an error.
class Parser {
 public:
  Parser(Scanner& in, Module& module) : in_(in), module_(module) {}

  void ReadModule() {
    if (in_.AcceptWord("HloModule")) ReadModuleLine();
    frames_ = ReadFrameTables(in_);
    if (in_.AtEnd()) in_.Expected("a computation");
    Computation* last = nullptr;
    while (!in_.AtEnd()) last = ReadComputation();
    if (module_.entry() == nullptr) module_.set_entry(last);
  }

 private:
  void ReadModuleLine() {
    Module::Config& config = module_.config();
    config.name = std::string(in_.Name("the module's name"));
    in_.Accept(':');
    for (KeySet seen; in_.Accept(',');) {
      const absl::string_view key = ReadKey(seen);
      if (key == "replica_count" || key == "num_partitions") {
        int64_t& count = key == "replica_count" ? config.replica_count : config.num_partitions;
        count = in_.Integer();
        if (count < 1 || count > INT32_MAX) in_.Fail(key, key, " has to be 1 to ", INT32_MAX);
      } else if (key == kAliasesKey) {
        config.aliases = ReadAliases(in_);
      } else if (key == kDonorsKey) {
        config.donors = ReadDonors(in_);
      } else {
        ReadOpaqueModuleAttr(in_, key, config.opaque_attrs);
      }
    }
    TakeResultNames(config);
  }

  absl::string_view ReadKey(KeySet& seen) {
    const absl::string_view key = in_.Word("an attribute's name");
    if (!seen.insert(key).second) in_.Fail(key, "the attribute ", key, " is given twice");
    in_.Expect('=');
    return key;
  }

  Computation* ReadComputation() {
    const absl::string_view start = in_.rest();
    const bool is_entry = in_.AcceptWord("ENTRY");
    if (is_entry && module_.entry() != nullptr) {
      in_.Fail(in_.Since(start), "a module has one ENTRY, and ", module_.entry()->name(), " is it");
    }
    const absl::string_view name = in_.Name("a computation");
    if (name == "HloModule") in_.Fail(name, "a second module starts here; a file holds one");
    const std::optional<Shape> result = ReadSignature();
    Computation* computation = ReadBody(name);
    for (KeySet seen; in_.Accept(','); in_.RawValue()) ReadKey(seen);
    if (!in_.ok()) return nullptr;
    if (const Shape& root = computation->root()->shape(); result && *result != root) {
      in_.Fail(name, "the signature of ", name, " gives ", result->ToString(), ", but its root is ",
               root.ToString());
    }
    computations_.Define(in_, name, computation);
    if (is_entry) module_.set_entry(computation);
    return computation;
  }

  // Gives the result's shape. Like XLA, this does not hold the parameters against the body.
  std::optional<Shape> ReadSignature() {
    if (in_.Peek() != '(') return std::nullopt;
    in_.List('(', ')', [&] {
      in_.Name("a parameter's name");
      in_.Expect(':');
      ReadShape(in_);
    });
    in_.Expect("->");
    return ReadShape(in_);
  }

  Computation* ReadBody(absl::string_view name) {
    Body body{*module_.AddComputation(std::string(name))};
    in_.Expect('{');
    if (in_.Peek() == '}') in_.Fail(in_.Take(1), "a computation needs at least one instruction");
    Instruction* last = nullptr;
    while (in_.ok() && !in_.Accept('}')) last = ReadInstruction(body);
    if (body.computation.root() == nullptr) body.computation.set_root(last);
    return &body.computation;
  }

  Instruction* ReadInstruction(Body& body) {
    const bool is_root = in_.AcceptWord("ROOT");
    const absl::string_view name = in_.Name("an instruction or '}'");
    if (is_root && body.computation.root() != nullptr) {
      in_.Fail(name, "a computation has one ROOT, and ", body.computation.root()->name(), " is it");
    }
    in_.Expect('=');
    // An attribute that lacks its comma reads like the start of an instruction.
    if (!AtShape(in_) && !in_.AtEnd() && (in_.PeekWord().empty() || in_.PeekSecond() != '(')) {
      in_.Expected("a shape, or an opcode and '('",
                   absl::StrCat("\nnote: if ", name, " is an attribute, put a comma before it"));
    }
    Instruction* instruction = ReadOperation(body, name, ReadOptionalShape());
    if (instruction == nullptr) return nullptr;
    instruction->set_name(std::string(name));
    body.instructions.Define(in_, name, instruction);
    if (is_root) body.computation.set_root(instruction);
    return instruction;
  }

  std::optional<Shape> ReadOptionalShape() {
    return AtShape(in_) ? std::optional(ReadShape(in_)) : std::nullopt;
  }

  // From the opcode on. One without a name is nested in an operand list, and has no attributes.
  Instruction* ReadOperation(Body& body, absl::string_view name, std::optional<Shape> shape) {
    const Scanner::Nested nested(in_);
    const absl::string_view opcode = in_.Word("an opcode");
    absl::StatusOr<ParsedInstruction> parsed = ParsedInstructionNamed(opcode);
    in_.Check(opcode, parsed.status());
    if (!in_.ok()) return nullptr;
    parsed->shape = std::move(shape);
    parsed->origin = std::make_shared<Origin>(Origin{std::string(name), in_.RangeOf(opcode)});
    ReadParentheses(body, opcode, *parsed);
    KeySet seen;
    while (!name.empty() && in_.Accept(',')) ReadAttribute(body, seen, *parsed);
    CheckNothingIsMissing(opcode, seen, *parsed);
    if (!in_.ok()) return nullptr;
    const absl::StatusOr<Instruction*> added =
        AddParsedInstruction(*std::move(parsed), body.computation);
    in_.Check(opcode, added.status());
    return added.value_or(nullptr);
  }

  void ReadParentheses(Body& body, absl::string_view opcode, ParsedInstruction& parsed) {
    if (auto* parameter = std::get_if<ParameterAttrs>(&parsed.attrs)) {
      in_.Expect('(');
      parameter->number = in_.Integer();
      in_.Expect(')');
    } else if (auto* constant = std::get_if<ConstantAttrs>(&parsed.attrs)) {
      if (!parsed.shape) return in_.Fail(opcode, "constant needs its shape before it");
      in_.Expect('(');
      constant->value = ReadLiteral(in_, *parsed.shape);
      in_.Expect(')');
    } else {
      in_.List('(', ')', [&] { parsed.operands.push_back(ReadOperand(body)); });
    }
  }

  Instruction* ReadOperand(Body& body) {
    const absl::string_view start = in_.rest();
    std::optional<Shape> shape = ReadOptionalShape();
    if (!in_.PeekWord().empty() && in_.PeekSecond() == '(') {
      return ReadOperation(body, "", std::move(shape));
    }
    Instruction* operand = body.instructions.Read(in_);
    if (operand != nullptr && shape && *shape != operand->shape()) {
      in_.Fail(in_.Since(start), operand->name(), " is ", operand->shape().ToString(), ", not ",
               shape->ToString());
    }
    return operand;
  }

  void ReadAttribute(Body& body, KeySet& seen, ParsedInstruction& parsed) {
    const absl::string_view written = ReadKey(seen);
    const absl::string_view key = CurrentKey(parsed.opcode, written);
    if (key != written && !seen.insert(key).second) in_.Fail(written, key, " is given twice");
    if (key == "metadata") {
      ReadMetadata(in_, frames_, *parsed.origin);
    } else if (key == "control-predecessors") {
      in_.List('{', '}', [&] { body.instructions.Read(in_); });
    } else if (!ReadField(in_, key, parsed.attrs) && !ReadCallees(key, seen, parsed) &&
               !ReadOpaqueAttr(in_, parsed.opcode, key, parsed.opaque_attrs)) {
      const CalleeKeys callees = CalleeKeysOf(parsed.opcode);
      std::vector<absl::string_view> known = {"metadata", "control-predecessors", callees.list};
      known.insert(known.end(), callees.each.begin(), callees.each.end());
      std::ranges::copy(HintKeys(parsed.opcode), std::back_inserter(known));
      for (const FieldKey& field : FieldKeys(parsed.attrs)) known.push_back(field.key);
      in_.Fail(written, Name(parsed.opcode), " has no attribute ", Quoted(key),
               DidYouMean(key, known));
    }
  }

  bool ReadCallees(absl::string_view key, const KeySet& seen, ParsedInstruction& parsed) {
    const CalleeKeys keys = CalleeKeysOf(parsed.opcode);
    const size_t position = std::ranges::find(keys.each, key) - keys.each.begin();
    if (key != keys.list && position == keys.each.size()) return false;
    if (seen.contains(keys.list) && !parsed.callees.empty()) {
      in_.Fail(key, keys.list, " cannot be combined with other attributes that name computations");
    } else if (key == keys.list) {
      in_.List('{', '}', [&] { parsed.callees.push_back(ReadCallee(key)); });
    } else {
      parsed.callees.resize(keys.each.size());
      parsed.callees[position] = ReadCallee(key);
    }
    return true;
  }

  Computation* ReadCallee(absl::string_view key) {
    return in_.Peek() == '{' ? ReadBody(key) : computations_.Read(in_);
  }

  void CheckNothingIsMissing(absl::string_view opcode, const KeySet& seen,
                             const ParsedInstruction& parsed) {
    const auto require = [&](absl::string_view key) {
      if (seen.contains(key)) return;
      const bool lacks_comma = in_.PeekWord() == key;
      in_.Fail(opcode, opcode, " needs the attribute ", key,
               lacks_comma ? "\nnote: put a comma before each attribute" : "");
    };
    for (const auto& [key, optional] : FieldKeys(parsed.attrs)) {
      if ((!optional && !parsed.has_direction) || OpNeedsField(parsed.opcode, key)) require(key);
    }
    const CalleeKeys keys = CalleeKeysOf(parsed.opcode);
    const bool may_call_nothing =
        parsed.opcode == Opcode::kSort || parsed.opcode == Opcode::kCustomCall;
    if (may_call_nothing || seen.contains(keys.list)) return;
    for (absl::string_view key : keys.each) require(key);
  }

  Scanner& in_;
  Module& module_;
  NameTable<Computation> computations_{"a computation"};
  StackFrames frames_;
};

}  // namespace
}  // namespace text

absl::StatusOr<Module> ParseModule(std::string text, std::string file_name) {
  if (IsStableHlo(text)) return ParseStableHlo(text, std::move(file_name));
  return ExceptionsToStatus([&]() -> absl::StatusOr<Module> {
    if (absl::StartsWith(text, text::kByteOrderMark)) text.erase(0, text::kByteOrderMark.size());
    const auto source =
        std::make_shared<SourceFile>(SourceFile{std::move(file_name), std::move(text)});
    Module module;
    module.set_source(source);
    text::Scanner in(source->text);
    const absl::string_view first_token = in.rest().substr(0, 1);
    const DefaultFloatEnvironment environment;
    text::Parser(in, module).ReadModule();
    if (!in.ok()) {
      const absl::Status other_format = text::RefuseOtherFormats(source->text);
      return other_format.ok() ? Locate(in.error(), *source, in.RangeOf(in.error_place()))
                               : Locate(other_format, {source->name}, in.RangeOf(first_token));
    }
    HLOJIT_RETURN_IF_ERROR(Verify(module));
    return module;
  });
}

}  // namespace hlojit
