#include "hlojit/codegen/plan/program.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "hlojit/hlo/integers.h"

namespace hlojit {
namespace {

std::string NameOf(const Instruction& op) {
  if (!op.name().empty()) return op.name();
  return op.origin() != nullptr ? op.origin()->name : std::string(Name(op.opcode()));
}

std::string Describe(const Program& program, BufferId id) {
  using enum PlannedBuffer::Location;
  const PlannedBuffer& buffer = program.at(id);
  switch (buffer.location) {
    case kArgument:
      return absl::StrCat("argument", buffer.index);
    case kResult:
      return absl::StrCat("result", buffer.index);
    case kConstant:
      return absl::StrCat("constant(", buffer.bytes, " B)");
    case kArena:
      if (buffer.slot >= 0) return absl::StrCat("slot", buffer.slot);
      return absl::StrCat("arena[", buffer.offset, ":", buffer.offset + buffer.bytes, "]");
    case kWorkspace:
      return absl::StrCat("workspace[", buffer.offset, ":]");
    case kStack:
      break;
  }
  return absl::StrCat("stack", program.Find(id));
}

std::string Describe(const LoopNest& nest) {
  std::string text = "loops";
  for (int i = 0; i < std::ssize(nest.loops); ++i) {
    const NestLoop& loop = nest.loops[i];
    absl::StrAppend(&text, " ", i == nest.parallel ? "parallel:" : "", loop.extent);
    if (loop.lanes > 1) absl::StrAppend(&text, "/vector", loop.lanes);
    if (loop.unroll > 1) absl::StrAppend(&text, loop.is_tile ? "/tile" : "/unroll", loop.unroll);
  }
  return nest.loops.empty() ? "scalar" : text;
}

std::string Describe(const Program& program, const Stage& stage) {
  std::vector<std::string> lists[2];
  for (const StageBuffer& buffer : stage.buffers) {
    lists[buffer.is_written ? 0 : 1].push_back(Describe(program, buffer.id));
  }
  std::string how = "merge sort";
  if (const auto* call = std::get_if<RoutineCall>(&stage.code)) how = call->symbol;
  if (const auto* code = std::get_if<const SweepCode*>(&stage.code)) how = Describe((*code)->nest);
  return absl::StrCat(absl::StrJoin(lists[0], ", "), " = ", NameOf(*stage.op), "(",
                      absl::StrJoin(lists[1], ", "), "): ", stage.op->shape().ToString(), ", ",
                      how);
}

void Print(const Program& program, const Block& block, const std::string& indent,
           std::string& text) {
  for (const Step& step : block.steps) {
    if (const auto* copy = std::get_if<Copy>(&step.action)) {
      absl::StrAppend(&text, indent, Describe(program, copy->to), " = copy(",
                      Describe(program, copy->from), ")\n");
    } else if (const auto* swap = std::get_if<Swap>(&step.action)) {
      absl::StrAppend(&text, indent, "swap ", Describe(program, swap->to), ", ",
                      Describe(program, swap->from), "\n");
    } else if (const auto* kernel = std::get_if<Kernel>(&step.action)) {
      if (!kernel->is_inline) {
        absl::StrAppend(&text, indent, "kernel of ", kernel->rows, " rows, at most ",
                        kernel->grain * kernel->max_grains, " a block, on up to ",
                        kernel->max_threads, " threads\n");
      }
      for (const Stage& stage : kernel->stages) {
        absl::StrAppend(&text, indent, kernel->is_inline ? "" : "  ", Describe(program, stage),
                        "\n");
      }
    }
    const std::vector<const Block*> inner = BlocksIn(step);
    for (size_t i = 0; i < inner.size(); ++i) {
      const bool is_loop = std::holds_alternative<WhileLoop>(step.action);
      absl::StrAppend(&text, indent,
                      !is_loop ? absl::StrCat("branch ", i)
                      : i == 0 ? "while"
                               : "do",
                      "\n");
      Print(program, *inner[i], indent + "  ", text);
    }
  }
}

}  // namespace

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

std::string ToString(const Program& program) {
  std::string text = absl::StrCat("arena: ", program.arena_bytes, " bytes");
  for (const auto [threads, bytes] : program.workspace) {
    absl::StrAppend(&text, "; workspace: ", bytes, " bytes on up to ", threads, " threads");
  }
  text += "\n";
  Print(program, program.main, "", text);
  return text;
}

}  // namespace hlojit
