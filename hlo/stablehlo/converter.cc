#include "hlojit/hlo/stablehlo/converter.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/match.h"
#include "hlojit/hlo/printer.h"
#include "hlojit/hlo/rules/infer_shape.h"
#include "hlojit/hlo/rules/limits.h"
#include "hlojit/hlo/stablehlo/op_context.h"
#include "hlojit/hlo/stablehlo/op_table.h"
#include "hlojit/hlo/stablehlo/types.h"
#include "hlojit/hlo/text/parsed_instruction.h"
#include "hlojit/hlo/text/scanner.h"

namespace hlojit::stablehlo {
namespace {

using enum Opcode;

bool Is(const Operation& op, absl::string_view name) {
  return op.row != nullptr && op.row->name == name;
}

// A composite that is named after an op of ours is that op, and its decomposition a slower way.
const OpRow* NativeComposite(const Operation& op) {
  if (!Is(op, "composite") || !op.regions.empty()) return nullptr;
  const auto* name = As<absl::string_view>(Find(op.attributes, "name"));
  const bool is_ours =
      name != nullptr && (absl::StartsWith(*name, "chlo.") || absl::StartsWith(*name, "mhlo."));
  const OpRow* row = is_ours ? FindOp(*name) : nullptr;
  const auto* attributes = As<Dictionary>(Find(op.attributes, "composite_attributes"));
  if (row == nullptr || attributes == nullptr) return row;
  const auto is_known = [&](const auto& entry) {
    return !AttributeSpelled(*row, entry.first).empty();
  };
  return std::ranges::all_of(*attributes, is_known) ? row : nullptr;
}

}  // namespace

// A region that is being converted. Calls go on a stack of these, since they may nest deeply.
struct Converter::Frame {
  const Region* region;
  Scope* scope;
  // The next three are null for the region that the stack began with.
  Function* function = nullptr;
  Specialization* specialization = nullptr;
  std::unique_ptr<Scope> own_scope;
  size_t next = 0;
};

Converter::Converter(const Program& program, Module& module, bool specializes, bool takes_shards)
    : program_(program),
      module_(module),
      specializes_(specializes),
      is_repeated_by_partitions_(takes_shards),
      values_(program.values.size()) {
  for (const Operation& op : program.module.regions[0].ops) {
    const auto* name = As<absl::string_view>(Find(op.attributes, "sym_name"));
    if (!Is(op, "func") || name == nullptr) continue;
    if (functions_.try_emplace(*name, Function{*name, &op}).second) continue;
    Check(op, InvalidArgument("there is already a function named ", text::Quoted(*name)));
  }
}

void Converter::Check(const Operation& op, const absl::Status& status) {
  if (ok() && !status.ok()) error_ = program_.Locate(status, op);
}

std::vector<Instruction*> Converter::ConvertRegion(const Operation& owner, const Region& region,
                                                   Scope& scope, InstructionSpan arguments) {
  // The entry's body is no level of nesting.
  if (nesting_++ > kMaxNesting) Check(owner, NestedTooDeeply(kMaxNesting));
  std::deque<Frame> stack;
  Open(owner, {&region, &scope}, arguments, stack);
  while (ok()) {
    Frame& frame = stack.back();
    const Operation& op = frame.region->ops[frame.next];
    Builder& b = frame.scope->builder;
    const int first_new = b.computation().id_limit();
    std::vector<Instruction*> operands;
    for (const ValueId id : op.operands) operands.push_back(Import(op, *frame.scope, values_[id]));
    if (op.row == nullptr) Check(op, UnknownOp(op.name));
    if (!ok()) break;

    const OpRow* native = NativeComposite(op);
    if (native != nullptr || op.row->convert != nullptr) {
      OpContext c(*this, *frame.scope, op, std::move(operands));
      const Dictionary& attributes =
          native != nullptr ? c.GetIfPresent<Dictionary>("composite_attributes", "a dictionary")
                            : op.attributes;
      Finish(op, b, first_new, c.ConvertAs(native != nullptr ? *native : *op.row, attributes));
      ++frame.next;
    } else if (Is(op, "call") || Is(op, "composite")) {
      Call(op, operands, stack);
    } else if (frame.next + 1 < frame.region->ops.size()) {
      Check(op, InvalidArgument(op.row->name, " cannot stand in the middle of a region"));
    } else if (stack.size() > 1) {
      Return(operands, stack);
    } else {
      --nesting_;
      return operands;
    }
  }
  return {};
}

std::vector<Instruction*> Converter::ConvertManualRegion(const Operation& owner, Scope& scope,
                                                         InstructionSpan arguments) {
  const bool outside = std::exchange(is_repeated_by_partitions_, false);
  std::vector<Instruction*> results = ConvertRegion(owner, owner.regions[0], scope, arguments);
  is_repeated_by_partitions_ = outside;
  return results;
}

void Converter::Open(const Operation& owner, Frame frame, InstructionSpan arguments,
                     std::deque<Frame>& stack) {
  const std::vector<Operation>& ops = frame.region->ops;
  if (ops.empty() || !Is(ops.back(), "return")) {
    Check(ops.empty() ? owner : ops.back(), InvalidArgument("a region has to end with a return"));
  }
  if (stack.size() > kMaxCallDepth) Check(owner, NestedTooDeeply(kMaxCallDepth));
  Bind(owner, frame.region->arguments, arguments, "argument");
  for (size_t i = 0; i < arguments.size() && ok(); ++i) {
    if (!arguments[i]->is(kParameter) || arguments[i]->origin() != nullptr) continue;
    const Value& value = program_.values[frame.region->arguments[i]];
    arguments[i]->set_name(std::string(value.name));
    arguments[i]->set_origin(
        std::make_shared<Origin>(Origin{std::string(value.name), value.range}));
  }
  stack.push_back(std::move(frame));
}

const Literal* Converter::KnownInteger(const Instruction& value) {
  const bool may_be_size =
      specializes_ && (IsInteger(value.type()) || value.type() == ElementType::kPred);
  return may_be_size ? Known(value) : nullptr;
}

// Builds the call if its callee is converted, and otherwise begins with that.
void Converter::Call(const Operation& op, InstructionSpan operands, std::deque<Frame>& stack) {
  Function* function =
      FindFunction(op, Find(op.attributes, Is(op, "call") ? "callee" : "decomposition"));
  if (!ok()) return;
  std::string key = is_repeated_by_partitions_ ? "whole;" : "";
  for (size_t i = 0; i < operands.size() && specializes_; ++i) {
    const Literal* known = KnownInteger(*operands[i]);
    absl::StrAppend(&key, operands[i]->shape().ToString(), known != nullptr ? ToString(*known) : "",
                    ";");
  }
  Specialization& callee = function->by_arguments[key];
  if (callee.computation == nullptr) {
    auto scope = std::make_unique<Scope>(
        Scope{Builder(*module_.AddComputation(std::string(function->name)))});
    std::vector<Instruction*> arguments;
    for (const Instruction* operand : operands) {
      arguments.push_back(scope->builder.Parameter(operand->shape()));
      if (const Literal* known = KnownInteger(*operand)) {
        arguments.back() = scope->builder.Constant(*known);
      }
    }
    function->is_open = true;
    Scope* borrowed = scope.get();
    return Open(op, {&function->op->regions[0], borrowed, function, &callee, std::move(scope)},
                arguments, stack);
  }
  Builder& b = stack.back().scope->builder;
  const int first_new = b.computation().id_limit();
  Instruction* result = b.Call(callee.computation, operands);
  if (const auto& known = callee.known_results; std::ranges::count(known, nullptr) < known.size()) {
    std::vector<Instruction*> results;
    for (size_t i = 0; i < known.size(); ++i) {
      results.push_back(known[i] != nullptr ? b.Constant(*known[i]) : b.GetTupleElement(result, i));
    }
    result = Packed(b, results);
  }
  Finish(op, b, first_new, result);
  ++stack.back().next;
}

// The caller then comes to its call again, and finds the computation.
void Converter::Return(InstructionSpan results, std::deque<Frame>& stack) {
  const Frame frame = std::move(stack.back());
  stack.pop_back();
  Builder& b = frame.scope->builder;
  for (const Instruction* result : results) {
    frame.specialization->known_results.push_back(KnownInteger(*result));
  }
  frame.specialization->computation = b.Finish(Packed(b, results));
  frame.function->is_open = false;
}

Converter::Function* Converter::FindFunction(const Operation& user, const Attribute* symbol) {
  const auto* name = As<absl::string_view>(symbol);
  const auto found = name != nullptr ? functions_.find(*name) : functions_.end();
  if (found == functions_.end() || found->second.op->regions.empty()) {
    Check(user, InvalidArgument("the module defines no function ",
                                text::Quoted(name != nullptr ? *name : "")));
  } else if (found->second.is_open) {
    Check(user, Unimplemented(text::Quoted(*name), " calls itself, and HLO has no recursion"));
  }
  return ok() ? &found->second : nullptr;
}

Computation* Converter::ConvertClosed(const Operation& owner, const Region& region, Scope* outer,
                                      absl::string_view name) {
  Scope scope = {Builder(*module_.AddComputation(std::string(name))), outer};
  Builder& b = scope.builder;
  for (const ValueId id : region.arguments) {
    const Shape& type = program_.TypeOf(id);
    if (HasUnknownSize(type)) {
      Check(owner, Unimplemented("this region cannot take ", type.ToString()));
    }
    b.Parameter(type);
  }
  const std::vector<Instruction*> results =
      ConvertRegion(owner, region, scope, b.computation().parameters());
  return ok() ? b.Finish(Packed(b, results)) : nullptr;
}

Computation* Converter::ConvertFunction(const Operation& user, const Attribute* symbol) {
  Function* function = FindFunction(user, symbol);
  if (!ok()) return nullptr;
  if (function->as_declared == nullptr) {
    function->is_open = true;
    function->as_declared =
        ConvertClosed(*function->op, function->op->regions[0], nullptr, function->name);
    function->is_open = false;
  }
  return function->as_declared;
}

// `value`, as the computation of `scope` can use it.
Instruction* Converter::Import(const Operation& user, Scope& scope, Instruction* value) {
  Builder& b = scope.builder;
  if (value != nullptr && &value->parent() == &b.computation()) return value;
  if (value == nullptr || scope.outer == nullptr) {
    Check(user, InvalidArgument("a function cannot use a value from outside"));
    return nullptr;
  }
  if (const auto found = scope.imports.find(value); found != scope.imports.end()) {
    return found->second;
  }
  // Bytecode has the constants of all regions at the top of their function.
  const bool is_splat = value->is(kBroadcast) && value->operand(0)->is(kConstant);
  Instruction* inside = nullptr;
  if (value->is(kConstant)) {
    inside = b.computation().AddClone(*value, {});
  } else if (is_splat) {
    inside = b.computation().AddClone(*value, {Import(user, scope, value->operand(0))});
  } else if (const Literal* known =
                 scope.captures == nullptr ? Known(*value) : KnownInteger(*value)) {
    inside = b.Constant(*known);
  } else if (scope.captures == nullptr) {
    Check(user, Unimplemented("only a loop or a branch can use a value from outside its region, "
                              "unless that is a constant"));
  } else if (Instruction* outside = Import(user, *scope.outer, value)) {
    Captures& captures = *scope.captures;
    const auto [entry, is_new] = captures.positions.try_emplace(outside, captures.values.size());
    if (is_new) captures.values.push_back(outside);
    inside = b.OpWithShape(kGetTupleElement, value->shape(), {scope.tuple},
                           TupleIndexAttrs{captures.first + entry->second});
    // The tuple has no shape until its regions are done, so Finish must not check this.
    inside->set_origin(scope.tuple->origin());
  }
  return scope.imports[value] = inside;
}

// Checks and names what the conversion of `op` has added, and gives its results their values.
void Converter::Finish(const Operation& op, Builder& b, int first_new, Instruction* result) {
  if (!ok()) return;
  // "add.7" is the `%7` of text. Bytecode has no names, so there the values are counted.
  std::string name(op.row->name.substr(op.row->name.find('.') + 1));
  if (!op.results.empty()) {
    const absl::string_view written = program_.values[op.results[0]].name;
    absl::StrAppend(&name, ".", written.empty() ? absl::StrCat(op.results[0]) : written);
  }
  const auto origin = std::make_shared<Origin>(
      Origin{name, op.range, MetadataOf(op.location), stacks_.Of(op.location)});
  Computation& computation = b.computation();
  if (specializes_ && !converted_.insert(&op).second) {
    copied_ += std::max(computation.id_limit() - first_new, 1);
  }
  if (copied_ > kMaxCopiedInstructions) Check(op, TooManyCopies());
  for (int id = first_new; id < computation.id_limit() && ok(); ++id) {
    Instruction& added = *computation.instruction(id);
    if (added.origin() != nullptr) continue;
    added.set_origin(origin);
    Check(op, text::CheckLimits(added.shape()));
    if (ok()) Check(op, InferShape(added).status());
    if (&added == result) added.set_name(name);
  }
  if (!ok()) return;
  std::vector<Instruction*> results;
  if (result != nullptr && (op.results.size() == 1 || !result->shape().is_tuple())) {
    results.push_back(result);
  } else {
    for (size_t i = 0; result != nullptr && i < result->shape().elements().size(); ++i) {
      results.push_back(b.GetTupleElement(result, i));
      if (results.back()->origin() == nullptr) results.back()->set_origin(origin);
    }
  }
  Bind(op, op.results, results, "result");
}

void Converter::Bind(const Operation& op, absl::Span<const ValueId> ids, InstructionSpan values,
                     absl::string_view role) {
  if (ok() && ids.size() != values.size()) {
    Check(op, InvalidArgument("there are ", values.size(), " ", role, "s, but ", ids.size(),
                              ids.size() == 1 ? " is" : " are", " declared"));
  }
  for (size_t i = 0; i < ids.size() && ok(); ++i) {
    values_[ids[i]] = values[i];
    if (!program_.values[ids[i]].has_type) continue;
    const Shape& type = program_.TypeOf(ids[i]);
    if (!Fits(values[i]->shape(), type)) {
      Check(op, InvalidArgument(role, " ", i, " is ", values[i]->shape().ToString(),
                                ", but is declared as ", type.ToString()));
    } else if (type.has_dynamic_dims() && !HasUnknownSize(type) && !values[i]->is(kConstant)) {
      values[i]->set_shape(type);  // Shape rules leave the bounded sizes to the declaration.
    }
  }
}

Instruction* Packed(Builder& b, InstructionSpan values) {
  return values.size() == 1 ? values[0] : b.Tuple(values);
}

}  // namespace hlojit::stablehlo
