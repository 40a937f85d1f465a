#pragma once

#include <climits>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "hlojit/hlo/attrs.h"
#include "hlojit/hlo/custom_call_options.h"
#include "hlojit/hlo/opcode.h"
#include "hlojit/hlo/shape.h"
#include "hlojit/hlo/source.h"

namespace hlojit {

class Computation;
class Instruction;

using InstructionSpan = absl::Span<Instruction* const>;
using ComputationSpan = absl::Span<Computation* const>;

// `user->operand(index)` is the instruction that lists this use.
struct Use {
  Instruction* user;
  int index;
};

// One operation. Its computation owns it; make one with a Builder.
class Instruction {
 public:
  Instruction(const Instruction&) = delete;
  Instruction& operator=(const Instruction&) = delete;

  Opcode opcode() const { return opcode_; }
  bool is(Opcode opcode) const { return opcode_ == opcode; }
  bool has(Trait trait) const { return Has(opcode_, trait); }
  Computation& parent() const { return *parent_; }
  // Below parent().id_limit(), and stable until the computation is next compacted.
  int id() const { return id_; }

  const Shape& shape() const { return shape_; }
  ElementType type() const { return shape_.type(); }
  const DimVector& dims() const { return shape_.dims(); }
  void set_shape(Shape shape) { shape_ = std::move(shape); }

  InstructionSpan operands() const { return operands_; }
  Instruction* operand(int64_t i) const { return operands_[i]; }
  int operand_count() const { return static_cast<int>(operands_.size()); }
  void set_operand(int i, Instruction* operand);
  // In no particular order. Being the root is not a use.
  absl::Span<const Use> uses() const { return uses_; }
  // Moves every use, and the root, to `replacement`; a use by `replacement` itself stays.
  void ReplaceUsesWith(Instruction* replacement);
  // Turns an unused instruction into an empty tuple, so that it holds on to no operand and has no
  // side effect, and RemoveDeadInstructions destroys it. Its side effects' place in the order goes
  // to the instructions that were added from id `first_replacement` on.
  void Discard(int first_replacement = INT_MAX);

  const Attrs& attrs() const { return attrs_ != nullptr ? *attrs_ : NoAttributes(); }
  // opcodes.def gives each op's T. Another is a bug in the caller, and throws std::logic_error with
  // the right one's name. The pipeline turns that into an error of the pass.
  template <typename T>
  const T& attrs() const {
    const T* found = std::get_if<T>(&attrs());
    if (found == nullptr) FailOnWrongAttrs(Attrs(std::in_place_type<T>).index());
    return *found;
  }
  void set_attrs(Attrs attrs);
  // Of a custom call: its `backend_config`, read once when the attributes were set.
  const CustomCallOptions& call_options() const;
  // A constant's value; null for any other op, and if the value was elided.
  const Literal* literal() const;

  ComputationSpan callees() const { return callees_; }
  Computation* callee(int i = 0) const { return callees_[i]; }
  void set_callee(int i, Computation* callee) { callees_[i] = callee; }

  // True if this, or anything that it calls, must run even when its result is unused.
  bool HasSideEffect() const;

  // A hint, which may be empty or repeated: the printer and the proto writer make names unique.
  const std::string& name() const { return name_; }
  void set_name(std::string name) { name_ = std::move(name); }
  // Null unless the instruction was read from a file, or made from one that was.
  const std::shared_ptr<const Origin>& origin() const { return origin_; }
  void set_origin(std::shared_ptr<const Origin> origin) { origin_ = std::move(origin); }
  const OpaqueAttrs& opaque_attrs() const { return opaque_attrs_; }
  void set_opaque_attrs(OpaqueAttrs attrs) { opaque_attrs_ = std::move(attrs); }

  // `error`, pointing at this instruction in the module's source.
  absl::Status Locate(const absl::Status& error) const;

 private:
  friend class Computation;
  static const Attrs& NoAttributes();

  Instruction() = default;
  [[noreturn]] void FailOnWrongAttrs(size_t asked_for) const;
  bool IsSideEffect() const;  // Callees aside.
  void Link(int i);
  void Unlink(int i);

  Opcode opcode_{};
  int id_ = 0;
  int heirs_begin_ = 0;  // The ids that PostOrder lists in the place of a discarded side effect.
  int heirs_end_ = 0;
  Computation* parent_ = nullptr;
  Shape shape_;
  absl::InlinedVector<Instruction*, 3> operands_;
  // Where each operand lists this use, so that unlinking takes constant time.
  absl::InlinedVector<int, 4> use_positions_;
  absl::InlinedVector<Use, 2> uses_;
  absl::InlinedVector<Computation*, 2> callees_;
  // Null stands for NoAttrs. Attributes are as large as all the rest, so clones share theirs until
  // one is changed.
  std::shared_ptr<Attrs> attrs_;
  std::shared_ptr<const CustomCallOptions> call_options_;
  std::string name_;
  std::shared_ptr<const Origin> origin_;
  OpaqueAttrs opaque_attrs_;
};

// The attributes of `opcode`, each at its default.
Attrs DefaultAttrs(Opcode opcode);

}  // namespace hlojit
