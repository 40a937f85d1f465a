#include "hlojit/hlo/stablehlo/program.h"

#include "absl/strings/strip.h"

namespace hlojit::stablehlo {
namespace {

// The longest lists are those of devices. A splat or a shared list could claim any length.
constexpr int64_t kMaxIntegers = 1 << 18;

bool AppendIntegers(const Attribute& attribute, int depth, int64_t& budget, DimVector& integers) {
  const auto append = [&](ElementType type, long double value) {
    if (!(IsInteger(type) || type == ElementType::kPred) || value > INT64_MAX) return false;
    integers.push_back(static_cast<int64_t>(value));
    return --budget >= 0;
  };
  if (const auto* number = As<Number>(&attribute)) return append(number->type, number->value);
  if (const auto* tensor = As<Tensor>(&attribute); tensor != nullptr && tensor->value) {
    const int64_t step = tensor->value->shape().is_scalar() ? 0 : 1;
    for (int64_t i = 0, count = tensor->shape.element_count(); i < count; ++i) {
      if (!append(tensor->shape.type(), tensor->value->Number(i * step))) return false;
    }
    return true;
  }
  const auto* list = As<List>(&attribute);
  if (list == nullptr || depth == 0) return false;
  for (const Attribute* item : *list) {
    if (--budget < 0) return false;
    if (!AppendIntegers(*item, depth - 1, budget, integers)) return false;
  }
  return true;
}

// JAX writes "mul:"("jit(f)/mul"(callsite("f"("f.py":3:8) at ...))), where any part may be missing.
void Collect(const Location& location, int& budget, Metadata& metadata) {
  if (absl::string_view name = location.name; absl::ConsumeSuffix(&name, ":")) {
    metadata.op_type = std::string(name);
  } else if (metadata.op_name.empty()) {
    metadata.op_name = std::string(name);
  }
  metadata.source_file = std::string(location.file);
  metadata.source_line = location.line;
  for (const Location* part : location.parts) {
    if (!metadata.source_file.empty() || --budget < 0) return;
    Collect(*part, budget, metadata);
  }
}

}  // namespace

const Attribute* Find(const Dictionary& dictionary, absl::string_view key) {
  for (const auto& [name, value] : dictionary) {
    if (name == key) return value;
  }
  return nullptr;
}

std::optional<DimVector> IntegersIn(const Attribute& attribute) {
  DimVector integers;
  int64_t budget = kMaxIntegers;
  if (!AppendIntegers(attribute, /*depth=*/2, budget, integers)) return std::nullopt;
  return integers;
}

Metadata MetadataOf(const Location* location) {
  Metadata metadata;
  int budget = 32;  // Aliases in text can form a cycle.
  if (location != nullptr) Collect(*location, budget, metadata);
  return metadata;
}

CallStack CallStacks::Of(const Location* location) {
  int budget = 512;
  return location != nullptr ? OnTop(*location, "", nullptr, budget) : nullptr;
}

// A frame is a function's name around a line.
CallStack CallStacks::OnTop(const Location& location, absl::string_view function, CallStack caller,
                            int& budget) {
  if (--budget < 0) return caller;
  if (!location.file.empty()) {
    return Push({std::string(location.file), std::string(function), location.line, caller});
  }
  if (location.caller != nullptr && caller != nullptr) {
    caller = OnTop(*location.caller, "", caller, budget);
  } else if (location.caller != nullptr) {
    const auto known = callers_.find(location.caller);
    caller = known != callers_.end() ? known->second : OnTop(*location.caller, "", {}, budget);
    callers_[location.caller] = caller;
  }
  for (const Location* part : location.parts) {
    if (part == nullptr) continue;
    CallStack stack = OnTop(*part, location.name, caller, budget);
    if (stack != caller || budget < 0) return stack;
  }
  return caller;
}

const Dictionary& OrEmpty(const Attribute* attribute) {
  static const auto* const kEmpty = new Dictionary;
  return As<Dictionary>(attribute) != nullptr ? *As<Dictionary>(attribute) : *kEmpty;
}

absl::Span<const ValueId> ReturnedBy(const Region& region) {
  return region.ops.empty() ? absl::Span<const ValueId>() : region.ops.back().operands;
}

const Dictionary& AttributesOf(const Operation& function, absl::string_view key, size_t i) {
  const auto* list = As<List>(Find(function.attributes, key));
  return OrEmpty(list != nullptr && i < list->size() ? (*list)[i] : nullptr);
}

ValueId Program::Define(Value value) {
  values.push_back(value);
  return static_cast<ValueId>(values.size() - 1);
}

absl::Status Program::Locate(const absl::Status& error, const Operation& op) const {
  return LocateAt(error, *source, {std::string(op.name), op.range, MetadataOf(op.location)});
}

}  // namespace hlojit::stablehlo
