#include "hlojit/hlo/instruction.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "hlojit/hlo/module.h"
#include "hlojit/hlo/status.h"
#include "hlojit/hlo/text/backend_config.h"

namespace hlojit {

namespace {

// The name of the alternative of Attrs that has this index.
absl::string_view AttrsName(size_t index) {
#define HLOJIT_OP(name, text, arity, attrs, ...) #attrs,
  static constexpr absl::string_view kByOpcode[] = {
#include "hlojit/hlo/opcodes.def"
  };
#undef HLOJIT_OP
  const auto* user = std::ranges::find(kAllOpcodes, index,
                                       [](Opcode opcode) { return DefaultAttrs(opcode).index(); });
  return kByOpcode[static_cast<size_t>(*user)];
}

}  // namespace

void Instruction::FailOnWrongAttrs(size_t asked_for) const {
  throw std::logic_error(absl::StrCat("attrs<", AttrsName(asked_for), ">() was asked of ",
                                      name_.empty() ? "" : absl::StrCat(name_, ", "), "the op ",
                                      Name(opcode_), ", whose attributes are ",
                                      AttrsName(attrs().index())));
}

const Attrs& Instruction::NoAttributes() {
  static const Attrs kNone = NoAttrs{};
  return kNone;
}

// Each fusion and each reducer has its own parameters, so the first few numbers are most of all
// attributes. Null for any others.
static Attrs* CommonAttrs(const Attrs& attrs) {
  static auto* const kParameters = [] {
    auto* parameters = new std::array<Attrs, 8>;
    for (int64_t number = 0; Attrs& one : *parameters) one = ParameterAttrs{number++};
    return parameters;
  }();
  const auto* parameter = std::get_if<ParameterAttrs>(&attrs);
  if (parameter == nullptr || parameter->number < 0) return nullptr;
  return parameter->number < std::ssize(*kParameters) ? &(*kParameters)[parameter->number]
                                                      : nullptr;
}

void Instruction::set_attrs(Attrs attrs) {
  if (attrs_.use_count() == 1) {
    *attrs_ = std::move(attrs);
  } else if (std::holds_alternative<NoAttrs>(attrs)) {
    attrs_ = nullptr;
  } else if (Attrs* common = CommonAttrs(attrs)) {
    attrs_ = std::shared_ptr<Attrs>(std::shared_ptr<Attrs>(), common);  // Owns nothing.
  } else {
    attrs_ = std::make_shared<Attrs>(std::move(attrs));
  }
  if (const auto* call = std::get_if<CustomCallAttrs>(attrs_.get())) {
    call_options_ = std::make_shared<CustomCallOptions>(text::ReadBackendConfig(*call));
  }
}

const CustomCallOptions& Instruction::call_options() const {
  HLOJIT_CHECK(call_options_ != nullptr);
  return *call_options_;
}

void Instruction::Link(int i) {
  use_positions_[i] = static_cast<int>(operands_[i]->uses_.size());
  operands_[i]->uses_.push_back({this, i});
  if (operands_[i]->id_ >= id_) parent_->ids_are_in_post_order_ = false;
}

void Instruction::Unlink(int i) {
  auto& uses = operands_[i]->uses_;
  const Use moved = uses.back();
  uses[use_positions_[i]] = moved;
  moved.user->use_positions_[moved.index] = use_positions_[i];
  uses.pop_back();
}

void Instruction::set_operand(int i, Instruction* operand) {
  Unlink(i);
  operands_[i] = operand;
  Link(i);
}

void Instruction::ReplaceUsesWith(Instruction* replacement) {
  if (replacement == this) return;
  for (size_t i = uses_.size(); i-- > 0;) {
    const Use use = uses_[i];
    if (use.user != replacement) use.user->set_operand(use.index, replacement);
  }
  if (parent_->root() == this) parent_->set_root(replacement);
}

void Instruction::Discard(int first_replacement) {
  if (first_replacement < parent_->id_limit() && HasSideEffect()) {
    heirs_begin_ = first_replacement;
    heirs_end_ = parent_->id_limit();
    parent_->ids_are_in_post_order_ = false;
  }
  HLOJIT_CHECK(uses_.empty() && !is(Opcode::kParameter));
  for (int i = 0; i < operand_count(); ++i) Unlink(i);
  operands_.clear();
  callees_.clear();
  opcode_ = Opcode::kTuple;
  shape_ = Shape();
  attrs_ = nullptr;
}

const Literal* Instruction::literal() const {
  const auto* constant = std::get_if<ConstantAttrs>(attrs_.get());
  return constant != nullptr && constant->value ? &*constant->value : nullptr;
}

bool Instruction::IsSideEffect() const {
  return is(Opcode::kCustomCall) ? attrs<CustomCallAttrs>().has_side_effect : has(kSideEffect);
}

bool Instruction::HasSideEffect() const {
  return IsSideEffect() || std::ranges::any_of(callees_, &Computation::HasSideEffect);
}

absl::Status Instruction::Locate(const absl::Status& error) const {
  if (error.ok() || IsLocated(error)) return error;
  const SourceFile& file = parent_->parent().source();
  Origin origin = origin_ != nullptr ? *origin_ : Origin{name_};
  if (origin.name.empty()) origin.name = std::string(Name(opcode_));
  absl::StrAppend(&origin.name, " in ", parent_->name());
  return LocateAt(error, file, origin);
}

Attrs DefaultAttrs(Opcode opcode) {
  switch (opcode) {
#define HLOJIT_OP(name, text, arity, attrs, ...) \
  case Opcode::k##name:                          \
    return attrs{};
#include "hlojit/hlo/opcodes.def"
#undef HLOJIT_OP
  }
  HLOJIT_UNREACHABLE();
}

}  // namespace hlojit
