#include "hlojit/hlo/stablehlo/op_context.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "hlojit/hlo/stablehlo/op_table.h"
#include "hlojit/hlo/stablehlo/types.h"
#include "hlojit/hlo/text/parsed_instruction.h"

namespace hlojit::stablehlo {

Instruction* OpContext::ConvertAs(const OpRow& row, const Dictionary& attributes) {
  attributes_ = &attributes;
  if (row.operands >= 0 && operand_count() != row.operands) {
    return Fail(row.name, " takes ", row.operands, row.operands == 1 ? " operand" : " operands",
                ", but has ", operand_count());
  }
  if (row.operands == kAnyArrays && operands_.empty()) return Fail(row.name, " needs an operand");
  for (int i = 0; i < operand_count() && row.operands != kAnyValues; ++i) {
    if (operand(i)->shape().is_array()) continue;
    return Fail(row.name, " takes tensors, but operand ", i, " is ",
                operand(i)->shape().ToString());
  }
  return row.convert(*this);
}

const Shape& OpContext::DeclaredType(int i) {
  static const auto* const kHarmless = new Shape(ElementType::kF32);
  if (i < op.results.size()) {
    const Shape& type = converter.program().TypeOf(op.results[i]);
    if (type.is_array()) return type;
  }
  Fail("result ", i, " of this op has to be a tensor");
  return *kHarmless;
}

Shape OpContext::ResultShape(int i, const Instruction* sizes) {
  const Shape& type = DeclaredType(i);
  if (!HasUnknownSize(type) && (sizes == nullptr || converter.Known(*sizes) == nullptr)) {
    return type;
  }
  if (sizes != nullptr) return WithDims(type, KnownInts(*sizes));
  Fail("nothing gives the sizes of this op's result, ", type.ToString());
  return Shape(type.type());
}

Shape OpContext::WithDims(const Shape& type, DimSpan dims) {
  converter.Check(op, text::CheckLimits(type.WithDims(dims)));
  return ok() ? type.WithDims(dims) : Shape(type.type());
}

void OpContext::FailOnAttribute(absl::string_view key, absl::string_view kind) {
  if (Find(key) == nullptr) Fail("this op needs the attribute ", key);
  Fail("the attribute ", key, " has to be ", kind);
}

int64_t OpContext::Int(absl::string_view key, std::optional<int64_t> if_missing) {
  const Attribute* attribute = Find(key);
  if (attribute == nullptr && if_missing) return *if_missing;
  if (As<Number>(attribute) != nullptr) {
    if (const std::optional<DimVector> integers = IntegersIn(*attribute)) return (*integers)[0];
  }
  FailOnAttribute(key, "an integer");
  return 0;
}

DimVector OpContext::Ints(absl::string_view key) {
  const Attribute* attribute = Find(key);
  std::optional<DimVector> integers = attribute != nullptr ? IntegersIn(*attribute) : DimVector();
  if (!integers) FailOnAttribute(key, "a list of integers");
  return std::move(integers).value_or(DimVector());
}

int OpContext::Position(absl::string_view key, std::initializer_list<absl::string_view> names) {
  const auto* value = As<absl::string_view>(Find(key));
  const auto* found = value != nullptr ? std::ranges::find(names, *value) : names.end();
  if (found != names.end()) return static_cast<int>(found - names.begin());
  FailOnAttribute(key, absl::StrCat("one of ", absl::StrJoin(names, ", ")));
  return 0;
}

DimVector OpContext::KnownInts(const Instruction& value) {
  const Literal* known = converter.Known(value);
  if (known == nullptr) {
    converter.Check(op, Unimplemented("this op's sizes depend on the values of arrays; they have "
                                      "to follow from constants and the shapes of the arguments"));
    return {};
  }
  std::optional<DimVector> integers = IntegersIn({Tensor{known->shape(), *known}});
  if (!integers) Fail("sizes are integers, not ", known->shape().ToString());
  return std::move(integers).value_or(DimVector());
}

DimVector OpContext::IntsOf(int i, absl::string_view key) {
  return i < operand_count() ? KnownInts(*operand(i)) : Ints(key);
}

Computation* OpContext::ClosedRegion(int i, int count) {
  if (op.regions.size() == count) {
    return converter.ConvertClosed(op, op.regions[i], &scope, "region");
  }
  Fail("this op has ", op.regions.size(), " regions, but needs ", count);
  return nullptr;
}

Computation* OpContext::CalledFunction() {
  const List& names = Get<List>("called_computations", "a list");
  if (names.size() == 1) return converter.ConvertFunction(op, names[0]);
  Fail("called_computations has to name one function");
  return nullptr;
}

}  // namespace hlojit::stablehlo
