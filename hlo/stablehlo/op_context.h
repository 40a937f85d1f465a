#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <vector>

#include "hlojit/hlo/builder.h"
#include "hlojit/hlo/stablehlo/converter.h"
#include "hlojit/hlo/stablehlo/program.h"
#include "hlojit/hlo/status.h"

namespace hlojit::stablehlo {

// What the conversion of one op works with. The first error sticks, and after it each method gives
// a harmless value, so a conversion checks ok() only before it indexes by what it has read. The
// converter checks whatever it builds against HLO's shape rules and the op's declared types.
class OpContext {
 public:
  OpContext(Converter& converter, Scope& scope, const Operation& op,
            std::vector<Instruction*> operands)
      : converter(converter),
        scope(scope),
        b(scope.builder),
        op(op),
        operands_(std::move(operands)),
        attributes_(&op.attributes) {}

  bool ok() const { return converter.ok(); }
  // Gives null, for the conversion to return.
  template <typename... Pieces>
  Instruction* Fail(const Pieces&... pieces) {
    if (ok()) converter.Check(op, InvalidArgument(pieces...));
    return nullptr;
  }

  // Converts the op by `row`. A composite or a custom call may stand for another op than itself,
  // with `attributes` in the place of its own.
  Instruction* ConvertAs(const OpRow& row, const Dictionary& attributes);

  InstructionSpan operands() const { return operands_; }
  Instruction* operand(int i) const { return operands_[i]; }
  int operand_count() const { return static_cast<int>(operands_.size()); }
  void set_operands(std::vector<Instruction*> operands) { operands_ = std::move(operands); }

  // The type that result `i` is declared with, whose sizes may be unknown.
  const Shape& DeclaredType(int i = 0);
  // The same, where nothing else gives the sizes, or with those in `sizes`, a list of integers.
  Shape ResultShape(int i = 0, const Instruction* sizes = nullptr);
  // `type` with other dimensions, which have to be within the limits.
  Shape WithDims(const Shape& type, DimSpan dims);

  const Attribute* Find(absl::string_view key) const { return stablehlo::Find(*attributes_, key); }
  // `kind` completes "has to be ...".
  template <typename T>
  const T& Get(absl::string_view key, absl::string_view kind) {
    static const auto* const kHarmless = new T();
    if (const T* value = As<T>(Find(key))) return *value;
    FailOnAttribute(key, kind);
    return *kHarmless;
  }
  // A missing list or string is empty, and a missing flag false.
  template <typename T>
  const T& GetIfPresent(absl::string_view key, absl::string_view kind) {
    static const auto* const kEmpty = new T();
    return Find(key) != nullptr ? Get<T>(key, kind) : *kEmpty;
  }
  int64_t Int(absl::string_view key, std::optional<int64_t> if_missing = std::nullopt);
  bool Flag(absl::string_view key) { return Int(key, 0) != 0; }
  DimVector Ints(absl::string_view key);
  // The position of an enum's value among `names`, counted from `first`.
  template <typename Enum>
  Enum Choice(absl::string_view key, std::initializer_list<absl::string_view> names,
              int first = 0) {
    return static_cast<Enum>(first + Position(key, names));
  }

  // The integers that `value` holds, which have to follow from constants and shapes.
  DimVector KnownInts(const Instruction& value);
  // Those of operand `i` if the op has that many, and otherwise of the attribute.
  DimVector IntsOf(int i, absl::string_view key);

  // Region `i` of `count` as a computation that uses nothing from outside but constants.
  Computation* ClosedRegion(int i = 0, int count = 1);
  // The one function that `called_computations` names.
  Computation* CalledFunction();

  Converter& converter;
  Scope& scope;
  Builder& b;
  const Operation& op;

 private:
  void FailOnAttribute(absl::string_view key, absl::string_view kind);
  int Position(absl::string_view key, std::initializer_list<absl::string_view> names);

  std::vector<Instruction*> operands_;
  const Dictionary* attributes_;
};

}  // namespace hlojit::stablehlo
