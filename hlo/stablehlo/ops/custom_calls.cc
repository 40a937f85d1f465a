// Custom calls: those that stand for an op, and those that go on to HLO as they are.
#include <algorithm>
#include <cmath>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "hlojit/hlo/custom_call_targets.h"
#include "hlojit/hlo/float_bits.h"
#include "hlojit/hlo/rules/rules.h"
#include "hlojit/hlo/stablehlo/op_table.h"
#include "hlojit/hlo/stablehlo/ops/ops.h"
#include "hlojit/hlo/stablehlo/types.h"
#include "hlojit/hlo/text/parsed_instruction.h"
#include "hlojit/hlo/text/scanner.h"

namespace hlojit::stablehlo {
namespace {

// (condition, values...): in the message, {0} stands for the first value.
Instruction* ShapeAssertion(OpContext& c) {
  if (c.KnownInts(*c.operand(0)) == DimVector{1}) return nullptr;
  std::vector<std::pair<std::string, std::string>> values;
  for (int i = 1; i < c.operand_count(); ++i) {
    values.emplace_back(absl::StrCat("{", i - 1, "}"),
                        absl::StrJoin(c.KnownInts(*c.operand(i)), ", "));
  }
  return c.Fail(Printable(
      absl::StrReplaceAll(c.Get<absl::string_view>("error_message", "a string"), values)));
}

constexpr OpRow kTargets[] = {
    {"ApproxTopK", kAnyArrays, ApproxTopK},
    {"shape_assertion", kAnyArrays, ShapeAssertion},
    {"stablehlo.dynamic_approx_top_k", kAnyArrays, ApproxTopK},
    {"stablehlo.dynamic_reduce_window", kAnyArrays, DynamicReduceWindow},
    {"stablehlo.dynamic_rng_bit_generator", 2, RngBitGenerator},
    {"stablehlo.dynamic_top_k", 2, TopK},
};

// Writes a dictionary as MLIR does, which is how HLO holds a target's options.
class ConfigPrinter {
 public:
  explicit ConfigPrinter(OpContext& c) : c_(c) {}

  std::string Print(const Attribute& config) && {
    Append(config);
    return std::move(text_);
  }

 private:
  void Append(const Attribute& attribute) {
    // Bytecode shares attributes, so a few bytes can stand for any amount of text.
    constexpr size_t kMaxBytes = 1 << 26;
    if (text_.size() > kMaxBytes) {
      c_.Fail("this call's options take more than ", kMaxBytes, " bytes");
    }
    if (c_.ok()) std::visit([&](const auto& value) { Append(value); }, attribute.value);
  }

  void Append(std::monostate) {
    c_.Fail("this call's options hold an attribute of another dialect");
  }

  void Append(absl::string_view string) {
    absl::StrAppend(&text_, "\"",
                    absl::StrReplaceAll(string, {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}}),
                    "\"");
  }

  void AppendBare(const Number& number) {
    const auto& [type, value] = number;
    if (type == ElementType::kPred) {
      text_ += value != 0 ? "true" : "false";
    } else if (!std::isfinite(value)) {
      absl::StrAppendFormat(&text_, "0x%X", EncodeFloat(type, value));
    } else {
      text_ += IsInteger(type) ? absl::StrFormat("%.0f", value) : absl::StrFormat("%.16e", value);
    }
  }

  void Append(const Number& number) {
    AppendBare(number);
    if (number.type == ElementType::kPred) return;
    absl::StrAppend(&text_, " : ", FindType(&TypeRow::type, number.type)->text);
  }

  void Append(const Tensor& tensor) {
    const ElementType type = tensor.shape.type();
    const int64_t count = tensor.shape.element_count();
    if (!tensor.value || IsComplex(type) || count > 1 << 20) {
      c_.Fail("this call's options cannot hold ", tensor.shape.ToString());
      return;
    }
    absl::StrAppend(&text_, "array<", FindType(&TypeRow::type, type)->text);
    for (int64_t i = 0; i < count; ++i) {
      text_ += i == 0 ? ": " : ", ";
      AppendBare({type, tensor.value->Number(tensor.value->shape().is_scalar() ? 0 : i)});
    }
    text_ += '>';
  }

  void Append(const List& list) {
    text_ += '[';
    for (size_t i = 0; i < list.size(); ++i) {
      if (i > 0) text_ += ", ";
      Append(*list[i]);
    }
    text_ += ']';
  }

  void Append(const Dictionary& dictionary) {
    text_ += '{';
    for (size_t i = 0; i < dictionary.size(); ++i) {
      const auto& [key, value] = dictionary[i];
      if (i > 0) text_ += ", ";
      if (!key.empty() && text::Scanner(key).PeekWord() == key) {
        absl::StrAppend(&text_, key);
      } else {
        Append(key);
      }
      text_ += " = ";
      Append(*value);
    }
    text_ += '}';
  }

  OpContext& c_;
  std::string text_;
};

// `shapes`, each with the layout that the list under `key` gives it. A tuple's are its members'.
std::vector<Shape> WithLayouts(OpContext& c, absl::string_view key, std::vector<Shape> shapes) {
  const List& layouts = c.GetIfPresent<List>(key, "a list");
  if (layouts.empty()) return shapes;
  if (shapes.size() == 1 && shapes[0].is_tuple()) {
    return {Shape::Tuple(WithLayouts(c, key, shapes[0].elements()))};
  }
  for (size_t i = 0; i < shapes.size() && c.ok(); ++i) {
    const std::optional<DimVector> layout =
        i < layouts.size() ? IntegersIn(*layouts[i]) : std::nullopt;
    c.converter.Check(c.op, layout ? text::SetLayout(shapes[i], *layout)
                                   : InvalidArgument(key, " has no layout for value ", i));
  }
  return shapes;
}

std::vector<Alias> Aliases(OpContext& c) {
  std::vector<Alias> aliases;
  for (const Attribute* item : c.GetIfPresent<List>("output_operand_aliases", "a list")) {
    const auto* fields = As<Dictionary>(item);
    const auto field = [&](absl::string_view key) {
      const Attribute* value = fields != nullptr ? Find(*fields, key) : nullptr;
      return value != nullptr ? IntegersIn(*value).value_or(DimVector()) : DimVector();
    };
    const DimVector operand = field("operand_index");
    if (operand.size() != 1) c.Fail("each of output_operand_aliases needs an operand_index");
    if (c.ok()) {
      aliases.push_back(
          {field("output_tuple_indices"), operand[0], field("operand_tuple_indices")});
    }
  }
  return aliases;
}

// In a module of symbolic sizes, further operands give the results' shapes. These are taken out.
std::vector<Shape> TakeResultShapes(OpContext& c) {
  const DimVector positions = c.Ints("indices_of_shape_operands");
  const int64_t count = std::ssize(c.op.results);
  c.converter.Check(c.op,
                    rules::CheckDims("indices_of_shape_operands", positions, c.operand_count()));
  std::vector<Shape> shapes;
  for (int i = 0; i < count && c.ok(); ++i) {
    const Shape& declared = c.converter.program().TypeOf(c.op.results[i]);
    shapes.push_back(
        !HasUnknownSize(declared)
            ? declared
            : c.ResultShape(i, i < positions.size() ? c.operand(positions[i]) : nullptr));
  }
  std::vector<Instruction*> others;
  for (int i = 0; i < c.operand_count(); ++i) {
    if (std::ranges::count(positions, i) == 0) others.push_back(c.operand(i));
  }
  c.set_operands(std::move(others));
  return shapes;
}

}  // namespace

Instruction* CustomCall(OpContext& c) {
  const absl::string_view target = c.Get<absl::string_view>("call_target_name", "a name");
  if (const auto* row = std::ranges::find(kTargets, target, &OpRow::name);
      row != std::end(kTargets)) {
    return c.ConvertAs(*row, c.op.attributes);
  }
  if (const OpRow* row = absl::StartsWith(target, "mhlo.") ? FindOp(target) : nullptr) {
    return c.ConvertAs(*row, c.GetIfPresent<Dictionary>("mhlo.attributes", "a dictionary"));
  }
  if (absl::c_linear_search(kIdentityTargets, target) && c.operand_count() > 0) {
    return c.operand(0);
  }
  const std::vector<Shape> results = WithLayouts(c, "result_layouts", TakeResultShapes(c));
  CustomCallAttrs attrs = {.target = std::string(target),
                           .has_side_effect = c.Flag("has_side_effect"),
                           .aliases = Aliases(c)};
  const int64_t api_version = c.Int("api_version", 1);
  if (api_version < 0 || api_version > static_cast<int>(ApiVersion::kTypedFfi)) {
    return c.Fail("there is no api_version ", api_version);
  }
  attrs.api_version = static_cast<ApiVersion>(api_version);
  const Attribute* options = c.Find("mhlo.backend_config");
  if (As<Dictionary>(options) == nullptr) options = c.Find("backend_config");
  if (As<Dictionary>(options) != nullptr) {
    attrs.backend_config = ConfigPrinter(c).Print(*options);
    attrs.api_version = ApiVersion::kTypedFfi;
  } else {
    attrs.backend_config =
        std::string(c.GetIfPresent<absl::string_view>("backend_config", "a string"));
  }
  if (!c.GetIfPresent<List>("operand_layouts", "a list").empty()) {
    std::vector<Shape> shapes;
    for (const Instruction* operand : c.operands()) shapes.push_back(operand->shape());
    attrs.operand_layouts = WithLayouts(c, "operand_layouts", std::move(shapes));
  }
  std::vector<Computation*> callees;
  for (const Attribute* symbol : c.GetIfPresent<List>("called_computations", "a list")) {
    callees.push_back(c.converter.ConvertFunction(c.op, symbol));
  }
  const auto call = [&](Builder& b, InstructionSpan operands) {
    return b.OpWithShape(Opcode::kCustomCall, rules::ArrayOrTuple(results), operands, attrs,
                         callees);
  };
  // A callback on whole arrays happens once. JAX gives even a pure one a sharding of one device.
  const bool happens_once = attrs.has_side_effect || c.Find("sdy.sharding") != nullptr;
  return happens_once && c.converter.is_repeated_by_partitions() && c.ok()
             ? OnFirstPartition(c.b, c.operands(), call)
             : call(c.b, c.operands());
}

}  // namespace hlojit::stablehlo
