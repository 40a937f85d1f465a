#include "hlojit/codegen/plan/program.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "hlojit/hlo/integers.h"
#include "hlojit/runtime/routines/copy.h"

namespace hlojit {

int64_t SpareRowBytes(const Instruction& sort, int operand) {
  constexpr int64_t kWord = alignof(uint64_t);
  const Shape& shape = sort.operand(operand)->shape();
  return CeilDiv(shape.dims().back() * ByteWidth(shape.type()), kWord) * kWord;
}

BufferId Program::Add(PlannedBuffer buffer) {
  buffers.push_back(std::move(buffer));
  return static_cast<BufferId>(buffers.size()) - 1;
}

BufferId Program::Find(BufferId id) const {
  while (buffers[id].merged_into >= 0) id = buffers[id].merged_into;
  return id;
}

std::string Program::NameOf(BufferId id) const {
  const Instruction* source = buffers[id].source;
  const int leaf = buffers[id].leaf;
  if (source == nullptr) return "a saved copy";
  if (leaf < 0) return absl::StrCat(DisplayName(*source), "'s temporary");
  if (!source->shape().is_tuple()) return DisplayName(*source);
  const Instruction* results = source->is(Opcode::kFusion) ? source->callee()->root() : nullptr;
  return results != nullptr && results->is(Opcode::kTuple)
             ? DisplayName(*results->operand(leaf))
             : absl::StrCat(DisplayName(*source), "[", leaf, "]");
}

bool CallsOnlyRoutines(const Program& program) {
  return std::ranges::all_of(program.main.steps, [](const Step& step) {
    const auto* kernel = std::get_if<Kernel>(&step.action);
    return kernel != nullptr && std::ranges::all_of(kernel->stages, [](const Stage& stage) {
             return std::holds_alternative<RoutineCall>(stage.code);
           });
  });
}

std::optional<Copy> AsCopy(const Stage& stage) {
  const auto* call = std::get_if<RoutineCall>(&stage.code);
  if (call == nullptr || call->function != hlojit_copy) return std::nullopt;
  return Copy{stage.buffers[0].id, stage.buffers[1].id};
}

std::string DisplayName(const Instruction& op) {
  if (!op.name().empty()) return op.name();
  const bool has_origin = op.origin() != nullptr && !op.origin()->name.empty();
  if (has_origin) return op.origin()->name;
  return std::string(Name((op.is(Opcode::kFusion) ? *op.callee()->root() : op).opcode()));
}

std::vector<Block*> BlocksIn(Step& step) {
  if (auto* loop = std::get_if<WhileLoop>(&step.action)) return {&loop->condition, &loop->body};
  std::vector<Block*> blocks;
  if (auto* branches = std::get_if<Branches>(&step.action)) {
    for (Block& block : branches->blocks) blocks.push_back(&block);
  }
  return blocks;
}

std::vector<const Block*> BlocksIn(const Step& step) {
  const std::vector<Block*> blocks = BlocksIn(const_cast<Step&>(step));
  return {blocks.begin(), blocks.end()};
}

}  // namespace hlojit
