// Lays a Program's constants and kernels out in one block of bytes, which
// runtime/routines/launch.cc reads. It holds offsets and no addresses, so it can be saved or put in
// an object file:
//
//   header | constants | for each kernel, its stages' buffers and parameters | tiers | kernels
#include "hlojit/codegen/plan/launch_tables.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "hlojit/hlo/status.h"
#include "hlojit/runtime/plans/custom_calls.h"
#include "hlojit/runtime/plans/params.h"
#include "hlojit/runtime/routines/launch.h"

namespace hlojit {
namespace {

using Location = PlannedBuffer::Location;

// `described` has the ops of earlier kernels. A concatenate may be thousands of kernels, and only
// the first lists all that was fused into it.
KernelDescription Describe(const Program& program, const Step& step, const Kernel& kernel,
                           absl::flat_hash_set<const Instruction*>& described) {
  KernelDescription description;
  absl::flat_hash_set<const void*> seen;
  for (const Stage& stage : kernel.stages) {
    description.flops += stage.flops;
    if (!seen.insert(stage.op).second) continue;
    const bool is_fusion = stage.op->is(Opcode::kFusion);
    const Instruction& main = is_fusion ? *stage.op->callee()->root() : *stage.op;
    absl::StrAppend(&description.name, description.name.empty() ? "" : " + ",
                    stage.op->origin() ? stage.op->origin()->name : Name(main.opcode()));
    const bool lists_members = is_fusion && described.insert(stage.op).second;
    for (const Instruction* op : lists_members ? stage.op->callee()->PostOrder()
                                               : std::vector{const_cast<Instruction*>(stage.op)}) {
      const bool is_work = op->operand_count() > 0 && op->origin() != nullptr;
      if (is_work && seen.insert(op->origin().get()).second) {
        description.origins.push_back(op->origin());
      }
    }
  }
  for (const auto* ids : {&step.reads, &step.writes}) {
    for (BufferId id : absl::flat_hash_set<BufferId>(ids->begin(), ids->end())) {
      if (program.at(id).location != Location::kWorkspace)
        description.bytes += program.at(id).bytes;
    }
  }
  return description;
}

class TableBuilder {
 public:
  explicit TableBuilder(const Program& program) : program_(program) {}

  LaunchTables Build() {
    Reserve(sizeof(ProgramHeader));
    // The copies of a constant in several loops and branches share their data, and so one place.
    absl::flat_hash_map<std::pair<const std::byte*, int64_t>, int64_t> constants;
    for (BufferId id = 0; id < std::ssize(program_.buffers); ++id) {
      const PlannedBuffer& buffer = program_.buffers[id];
      if (buffer.location != Location::kConstant) continue;
      const auto [entry, is_new] = constants.try_emplace({buffer.constant.data(), buffer.bytes});
      if (is_new) entry->second = Reserve(buffer.bytes);
      tables_.constant_offsets[id] = entry->second;
    }
    Visit(program_.main);
    const ProgramHeader header{program_.arena_bytes, std::ssize(program_.workspace),
                               Append(program_.workspace), Append(kernels_)};

    tables_.data = Literal(Shape(ElementType::kU8, {size_}));
    std::byte* data = tables_.data.mutable_data();
    std::memcpy(data, &header, sizeof header);
    for (const auto& [offset, bytes] : pieces_) {
      std::memcpy(data + offset, bytes.data(), bytes.size());
    }
    for (const auto& [bytes, offset] : constants)
      std::memcpy(data + offset, bytes.first, bytes.second);
    return std::move(tables_);
  }

 private:
  int64_t Reserve(int64_t bytes) { return std::exchange(size_, size_ + (bytes + 63) / 64 * 64); }

  template <typename Range>
  int64_t Append(const Range& range) {
    const size_t size = range.size() * sizeof(range[0]);
    return pieces_
        .emplace_back(Reserve(size), std::string(reinterpret_cast<const char*>(range.data()), size))
        .first;
  }

  void Visit(const Block& block) {
    for (const Step& step : block.steps) {
      for (const Block* inner : BlocksIn(step)) Visit(*inner);
      tables_.has_loops |= std::holds_alternative<WhileLoop>(step.action);
      const auto* kernel = std::get_if<Kernel>(&step.action);
      if (kernel == nullptr || kernel->is_inline) continue;
      std::vector<StageEntry> stages;
      for (const Stage& stage : kernel->stages) stages.push_back(EntryFor(*kernel, stage));
      kernels_.push_back({kernel->rows, kernel->grain, kernel->max_grains, kernel->max_threads,
                          kernel->stage_workspace, std::ssize(stages), Append(stages)});
      tables_.kernels.push_back(Describe(program_, step, *kernel, described_));
      tables_.uses_threads |= kernel->max_threads > 1;
    }
  }

  StageEntry EntryFor(const Kernel& kernel, const Stage& stage) {
    std::vector<BufferEntry> buffers;
    for (const StageBuffer& buffer : stage.buffers) {
      buffers.push_back(EntryFor(kernel, program_.Find(buffer.id)));
      buffers.back().offset += buffer.byte_offset;
    }
    return {FunctionOf(stage), static_cast<int32_t>(buffers.size()), Append(buffers),
            AppendParams(stage), stage.split.rows / kernel.rows};
  }

  int64_t AppendParams(const Stage& stage) {
    if (IsHostCall(*stage.op)) {
      tables_.host_call_sites.push_back(*SiteOf(*stage.op));
      return Append(std::array<int64_t, 1>{std::ssize(tables_.host_call_sites) - 1});
    }
    const auto* call = std::get_if<RoutineCall>(&stage.code);
    return call != nullptr ? Append(call->params) : 0;
  }

  BufferEntry EntryFor(const Kernel& kernel, BufferId id) {
    const PlannedBuffer& buffer = program_.buffers[id];
    switch (buffer.location) {
      case Location::kArgument:
        return {Space::kArgument, buffer.index};
      case Location::kResult:
        return {Space::kResult, buffer.index};
      case Location::kConstant:
        return {Space::kData, 0, tables_.constant_offsets[id]};
      case Location::kArena:
        return buffer.slot >= 0 ? BufferEntry{Space::kSlot, buffer.slot}
                                : BufferEntry{Space::kArena, 0, buffer.offset};
      case Location::kWorkspace:
        return {Space::kWorkspace, 0, buffer.offset, buffer.bytes / kernel.rows};
      case Location::kStack:
        break;
    }
    HLOJIT_UNREACHABLE();
  }

  int32_t FunctionOf(const Stage& stage) {
    const auto next = static_cast<int32_t>(tables_.functions.size());
    std::string symbol = absl::StrCat("stage", next);
    std::pair<const void*, bool> identity(stage.op, false);
    if (const auto* call = std::get_if<RoutineCall>(&stage.code)) {
      symbol = call->symbol;
      identity.first = reinterpret_cast<const void*>(call->function);
    } else if (const auto* code = std::get_if<const SweepCode*>(&stage.code)) {
      identity = {*code, stage.is_in_place};
    } else if (const auto* code = std::get_if<FactorizationCode>(&stage.code)) {
      identity.first = first_factorizations_.try_emplace(ParamBytes(*code), stage.op).first->second;
    }
    const auto [entry, is_new] = function_numbers_.try_emplace(identity, next);
    if (is_new) tables_.functions.push_back({std::move(symbol), &stage});
    return entry->second;
  }

  const Program& program_;
  LaunchTables tables_;
  int64_t size_ = 0;
  std::vector<std::pair<int64_t, std::string>> pieces_;
  std::vector<KernelEntry> kernels_;
  absl::flat_hash_set<const Instruction*> described_;
  absl::flat_hash_map<std::string, const Instruction*> first_factorizations_;  // Of each kind.
  absl::flat_hash_map<std::pair<const void*, bool>, int32_t> function_numbers_;
};

}  // namespace

LaunchTables BuildLaunchTables(const Program& program) { return TableBuilder(program).Build(); }

}  // namespace hlojit
