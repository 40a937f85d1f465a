// Collectives become exchanges, which only move data, and ordinary ops around them. A reduction
// combines its group's values from the first member to the last, whatever moved them.
#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_join.h"
#include "hlojit/hlo/analysis/reducers.h"
#include "hlojit/hlo/analysis/sum_order.h"
#include "hlojit/hlo/custom_call_targets.h"
#include "hlojit/hlo/rules/limits.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/lowering/devices.h"
#include "hlojit/passes/lowering/lowering.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/passes/rewriter.h"

namespace hlojit::lowering {
namespace {

using enum Opcode;

Expr DeviceId(Builder& b) {
  const Shape shape(ElementType::kU32);
  if (b.module().config().device_count() == 1) return {b, Zeros(b, shape)};
  return {b, b.OpWithShape(kCustomCall, shape, {}, CustomCallAttrs{std::string(kDeviceIdTarget)})};
}

// This device's entry in a table.
Expr LookUp(Builder& b, DimSpan by_device) {
  Literal table(Shape(ElementType::kS32, {std::ssize(by_device)}));
  for (int64_t i = 0; i < std::ssize(by_device); ++i) table.SetBits(i, by_device[i]);
  return {b, ReadAt(b, b.Constant(table), DeviceId(b).get())};
}

DimVector Prepend(int64_t size, DimVector dims) {
  dims.insert(dims.begin(), size);
  return dims;
}

// A stack has one block for each member of a group along its first dimension.
DimVector BlockDims(const Instruction* stack) {
  return {stack->dims().begin() + 1, stack->dims().end()};
}

Instruction* Block(Builder& b, Instruction* stack, int64_t member) {
  return b.Reshape(b.SliceInDim(stack, 0, member, member + 1), BlockDims(stack));
}

// Cuts `x` along `dim` into a stack of `count` blocks.
Instruction* Split(Builder& b, Instruction* x, int64_t dim, int64_t count) {
  DimVector dims = x->dims();
  dims[dim] /= count;
  dims.insert(dims.begin() + dim, count);
  return b.Transpose(b.Reshape(x, dims), Prepend(dim, OtherDims(std::ssize(dims), {dim})));
}

// The reverse of Split.
Instruction* Join(Builder& b, Instruction* stack, int64_t dim) {
  DimVector dims = BlockDims(stack);
  dims[dim] *= stack->dims()[0];
  DimVector order = OtherDims(stack->shape().rank(), {0});
  order.insert(order.begin() + dim, 0);
  return b.Reshape(b.Transpose(stack, order), dims);
}

class Collective {
 public:
  Collective(const Instruction& op, DeviceGroups devices, Builder& b)
      : op_(op), b_(b), devices_(std::move(devices)), size_(devices_.largest_size()) {}

  // One for each of `results`.
  absl::StatusOr<Values> Lower(InstructionSpan operands, const std::vector<Shape>& results) {
    if (op_.is(kAllToAll) && along().empty()) return SwapOperands(operands);
    Values lowered;
    for (size_t i = 0; i < results.size(); ++i) {
      const ElementType type = operands[i]->type();
      const ElementType taken = op_.callees().empty() ? type : op_.callee()->root()->type();
      if (type != taken && !(IsFloat(type) && IsFloat(taken))) {
        return InvalidArgument("operand ", i, " is ", operands[i]->shape().ToString(), ", but ",
                               op_.callee()->name(), " combines ", Name(taken));
      }
      const bool has_data = results[i].byte_size() > 0;
      lowered.push_back(has_data ? LowerOne(operands[i], results[i].type())
                                 : Zeros(b_, results[i]));
    }
    return lowered;
  }

 private:
  const DimVector& along() const { return op_.attrs<CollectiveAttrs>().dims; }

  Instruction* LowerOne(Instruction* x, ElementType result) {
    switch (op_.opcode()) {
      case kAllGather:
      case kAllGatherStart:
        return Join(b_, Exchange(kAllGatherTarget, x), along()[0]);
      case kAllToAll:
        return Join(b_, Exchange(kAllToAllTarget, Split(b_, x, along()[0], size_)), along()[0]);
      case kReduceScatter:
        return Fold(Exchange(kAllToAllTarget, Split(b_, x, along()[0], size_)), result);
      case kAllReduce:
      case kAllReduceStart:
        return AllReduce(x, result);
      default: {
        Instruction* received =
            Exchange(op_.is(kCollectiveBroadcast) ? kBroadcastTarget : kRotateTarget, x);
        if (std::ranges::count(devices_.receives, 0) == 0) return received;
        const Expr receives = LookUp(b_, devices_.receives) != 0;
        return b_.Select(receives.Broadcast(x->dims()).get(), received, Zeros(b_, x->shape()));
      }
    }
  }

  // The side effect keeps every exchange, once and in one order on all devices.
  Instruction* Exchange(absl::string_view target, Instruction* x) {
    const DimVector dims = target == kAllGatherTarget ? Prepend(size_, x->dims()) : x->dims();
    if (size_ == 1) return b_.Reshape(x, dims);
    const auto list = [](std::string* text, const DimVector& group) {
      text->append(absl::StrJoin(group, ","));
    };
    return b_.OpWithShape(
        kCustomCall, x->shape().WithDims(dims), {x},
        CustomCallAttrs{.target = std::string(target),
                        .backend_config = absl::StrJoin(devices_.groups, ";", list),
                        .has_side_effect = true});
  }

  Values SwapOperands(InstructionSpan operands) {
    Values blocks(operands.begin(), operands.end());
    if (blocks[0]->shape().byte_size() == 0) return blocks;
    for (Instruction*& block : blocks) block = b_.Reshape(block, Prepend(1, block->dims()));
    Instruction* received = Exchange(kAllToAllTarget, b_.Concatenate(blocks, 0));
    for (int64_t member = 0; member < size_; ++member) blocks[member] = Block(b_, received, member);
    return blocks;
  }

  Instruction* AllReduce(Instruction* x, ElementType result) {
    if (size_ == 1 || !IsEven() ||
        x->shape().byte_size() <= kRewriteLimits.max_gathered_bytes / size_) {
      return Fold(Exchange(kAllGatherTarget, x), result);
    }
    const int64_t count = x->shape().element_count();
    const int64_t padding = (size_ - count % size_) % size_;
    Instruction* flat = b_.Reshape(x, {count});
    if (padding > 0) flat = b_.Pad(flat, Zeros(b_, Shape(x->type())), {{.high = padding}});
    Instruction* share = Fold(Exchange(kAllToAllTarget, Split(b_, flat, 0, size_)), result);
    flat = Join(b_, Exchange(kAllGatherTarget, share), 0);
    return b_.Reshape(padding > 0 ? b_.SliceInDim(flat, 0, 0, count) : flat, x->dims());
  }

  // Combines the blocks of a stack with the op's computation.
  Instruction* Fold(Instruction* stack, ElementType result) {
    if (size_ == 1) return b_.Convert(Block(b_, stack, 0), result);
    Computation* reducer = op_.callee();
    if (PlainBinaryOp(*reducer) == kAdd && IsNarrowFloat(reducer->root()->type())) {
      const bool has_f64 = stack->type() == ElementType::kF64 || result == ElementType::kF64;
      reducer = b_.Reducer(kAdd, has_f64 ? ElementType::kF64 : ElementType::kF32);
    }
    const Shape shape(reducer->root()->type(), BlockDims(stack));
    const Expr own_size = IsEven() ? Expr(size_) : LookUp(b_, SizesByDevice());
    Instruction* total = b_.Convert(Block(b_, stack, 0), shape.type());
    for (int64_t member = 1; member < size_; ++member) {
      Instruction* next = b_.OpWithShape(kMap, shape, {total, Block(b_, stack, member)},
                                         DimsAttrs{Sequence(shape.rank())}, {reducer});
      total = IsEven() ? next
                       : b_.Select((own_size > member).Broadcast(shape.dims()).get(), next, total);
    }
    return b_.Convert(total, result);
  }

  // Whether all groups have one size.
  bool IsEven() const { return size_ * devices_.groups.size() == devices_.receives.size(); }

  DimVector SizesByDevice() const {
    DimVector sizes(devices_.receives.size());
    for (const DimVector& group : devices_.groups) {
      for (const int64_t device : group) sizes[device] = std::ssize(group);
    }
    return sizes;
  }

  const Instruction& op_;
  Builder& b_;
  const DeviceGroups devices_;
  const int64_t size_;
};

// The start of an async pair does all the work.
absl::StatusOr<Instruction*> Communicate(Instruction& op, Builder& b) {
  const Module::Config& config = b.module().config();
  absl::StatusOr<DeviceGroups> devices = GroupsOf(op, config);
  if (!devices.ok()) {
    return InvalidArgument(devices.status().message(),
                           config.device_count() > 1
                               ? ""
                               : "\nnote: the module does not say how many devices it is for; give "
                                 "--devices N, or set its replica_count and num_partitions");
  }
  const bool starts = op.is(kAllGatherStart) || op.is(kCollectivePermuteStart);
  const Shape& shape = starts ? op.shape().elements()[1] : op.shape();
  const Values sent = Leaves(b, b.Tuple(op.operands()));
  HLOJIT_ASSIGN_OR_RETURN(const Values received,
                          Collective(op, *std::move(devices), b).Lower(sent, shape.Leaves()));
  if (!starts) return FromLeaves(b, shape, received);
  Values parts = Elements(b, Zeros(b, op.shape()));
  parts[0] = FromLeaves(b, op.shape().elements()[0], sent);
  parts[1] = FromLeaves(b, shape, received);
  return b.Tuple(parts);
}

absl::StatusOr<Instruction*> LowerCollective(Instruction& op, Builder& b) {
  if (!op.has(kCollective)) return nullptr;
  const Module::Config& config = b.module().config();
  if (config.device_count() > kMaxDevices) {
    return Unimplemented("the module is for more than ", kMaxDevices, " devices");
  }
  switch (op.opcode()) {
    case kReplicaId:
      return (DeviceId(b) / config.num_partitions).get();
    case kPartitionId:
      return (DeviceId(b) % config.num_partitions).get();
    case kAllReduceDone:
      return FromLeaves(b, op.shape(), Leaves(b, op.operand(0)));
    case kAllGatherDone:
    case kCollectivePermuteDone:
      return FromLeaves(b, op.shape(), Leaves(b, b.GetTupleElement(op.operand(0), 1)));
    default:
      return Communicate(op, b);
  }
}

}  // namespace
}  // namespace hlojit::lowering

absl::StatusOr<bool> hlojit::LowerCollectives(Module& module) {
  return RewriteOnce(module, {lowering::LowerCollective});
}
