#include <algorithm>

#include "hlojit/hlo/status.h"
#include "hlojit/passes/lowering/lowering.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/passes/rewriter.h"

namespace hlojit::lowering {
namespace {

using enum Opcode;

bool NamesAnotherDevice(const std::vector<DimVector>& lists) {
  return std::ranges::any_of(lists, [](DimSpan devices) {
    return std::ranges::any_of(devices, [](int64_t device) { return device != 0; });
  });
}

absl::Status SeveralDevices(const Instruction& op) {
  return Unimplemented("this ", Name(op.opcode()),
                       " is part of a program for several devices, and hlojit runs on one\n"
                       "note: export the function without a mesh, pmap or shard_map");
}

// A lone device receives what it sent, or zeros if no pair sends to it.
absl::StatusOr<Instruction*> Exchange(Instruction& op, Builder& b) {
  const auto& attrs = op.attrs<CollectiveAttrs>();
  const bool starts = op.is(kAllGatherStart) || op.is(kCollectivePermuteStart);
  const Shape& shape = starts ? op.shape().elements()[1] : op.shape();
  const Values sent = Leaves(b, b.Tuple(op.operands()));
  if (NamesAnotherDevice(attrs.replica_groups) || NamesAnotherDevice(attrs.source_target_pairs) ||
      !std::ranges::equal(sent, shape.Leaves(), {}, &Instruction::dims, &Shape::dims)) {
    return SeveralDevices(op);
  }
  const bool permutes = op.is(kCollectivePermute) || op.is(kCollectivePermuteStart);
  Instruction* received =
      permutes && attrs.source_target_pairs.empty() ? Zeros(b, shape) : FromLeaves(b, shape, sent);
  if (!starts) return received;
  Values parts = Elements(b, Zeros(b, op.shape()));
  parts[0] = FromLeaves(b, op.shape().elements()[0], sent);
  parts[1] = received;
  return b.Tuple(parts);
}

absl::StatusOr<Instruction*> OnOneDevice(Instruction& op, Builder& b) {
  if (!op.has(kCollective)) return nullptr;
  const Module::Config& config = b.module().config();
  if (config.replica_count > 1 || config.num_partitions > 1) return SeveralDevices(op);
  switch (op.opcode()) {
    case kPartitionId:
    case kReplicaId:
      return Zeros(b, op.shape());
    case kAllReduceDone:
      return FromLeaves(b, op.shape(), Leaves(b, op.operand(0)));
    case kAllGatherDone:
    case kCollectivePermuteDone:
      return FromLeaves(b, op.shape(), Leaves(b, b.GetTupleElement(op.operand(0), 1)));
    default:
      return Exchange(op, b);
  }
}

}  // namespace
}  // namespace hlojit::lowering

absl::StatusOr<bool> hlojit::LowerCollectives(Module& module) {
  return RewriteOnce(module, {lowering::OnOneDevice});
}
