// A bottom-up merge sort. Each pass moves every array between its result and the workspace, and
// the first reads the operand, so nothing is copied just to be in the right place.
#include "hlojit/codegen/emit/kernels/sort_emitter.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <vector>

#include "absl/functional/function_ref.h"
#include "hlojit/codegen/emit/elements/element_emitter.h"
#include "hlojit/codegen/emit/elements/lanes.h"
#include "hlojit/codegen/plan/program.h"
#include "hlojit/runtime/routines/abi.h"

namespace hlojit {
namespace {

int64_t RowLength(const Instruction& sort) { return sort.operand(0)->dims().back(); }

class SortEmitter {
 public:
  SortEmitter(const Instruction& sort, llvm::Function& stage, const Target& target)
      : sort_(sort),
        stage_(stage),
        b_(llvm::BasicBlock::Create(stage.getContext(), "", &stage)),
        elements_(b_, target),
        left_(b_.CreateAlloca(b_.getInt64Ty())),
        right_(b_.CreateAlloca(b_.getInt64Ty())) {}

  void Emit() {
    For({b_, stage_.getArg(1)}, {b_, stage_.getArg(2)}, Index(1), [&](Lanes row) { SortRow(row); });
    b_.CreateRetVoid();
  }

 private:
  // Where one pass reads and writes one array's row.
  struct Move {
    ElementType type;
    llvm::Value* from;
    llvm::Value* to;
  };

  Lanes Index(int64_t value) { return {b_, b_.getInt64(value)}; }

  llvm::Value* LoadPointer(llvm::Value* base, int64_t offset) {
    return b_.CreateLoad(b_.getPtrTy(), b_.CreatePtrAdd(base, b_.getInt64(offset)));
  }

  llvm::Value* Address(ElementType type, llvm::Value* base, Lanes index) {
    return b_.CreateGEP(elements_.MemoryType(type), base, index.value());
  }

  void For(Lanes begin, Lanes end, Lanes step, absl::FunctionRef<void(Lanes)> body) {
    llvm::BasicBlock* before = b_.GetInsertBlock();
    auto* loop = llvm::BasicBlock::Create(b_.getContext(), "", &stage_);
    auto* after = llvm::BasicBlock::Create(b_.getContext(), "", &stage_);
    b_.CreateCondBr((begin < end).value(), loop, after);
    b_.SetInsertPoint(loop);
    llvm::PHINode* index = b_.CreatePHI(b_.getInt64Ty(), 2);
    body({b_, index});
    const Lanes next = step + Lanes(b_, index);
    index->addIncoming(begin.value(), before);
    index->addIncoming(next.value(), b_.GetInsertBlock());
    b_.CreateCondBr((next < end).value(), loop, after);
    b_.SetInsertPoint(after);
  }

  void SortRow(Lanes row) {
    const int64_t length = RowLength(sort_);
    const int passes = std::max<int>(std::bit_width(static_cast<uint64_t>(length - 1)), 1);
    For(Index(0), Index(passes), Index(1), [&](Lanes pass) {
      const std::vector<Move> moves = Moves(row, pass.Equals(0), ((pass + passes) & 1).Equals(1));
      const Lanes run = Index(1) << pass;
      For(Index(0), Index(length), run + run, [&](Lanes begin) {
        const Lanes middle = (begin + run).Call(llvm::Intrinsic::umin, length);
        Merge(moves, begin, middle, (middle + run).Call(llvm::Intrinsic::umin, length));
      });
    });
  }

  std::vector<Move> Moves(Lanes row, Lanes is_first, Lanes writes_result) {
    const Lanes start = row * RowLength(sort_);
    Lanes spare(b_, LoadPointer(stage_.getArg(3), offsetof(StageEnvironment, workspace)));
    std::vector<Move> moves;
    for (int i = 0; i < sort_.operand_count(); ++i) {
      const ElementType type = sort_.operand(i)->type();
      const auto row_of = [&](int buffer) {
        return Lanes(b_,
                     Address(type, LoadPointer(stage_.getArg(0), buffer * sizeof(void*)), start));
      };
      const Lanes operand = row_of(i);
      const Lanes result = row_of(sort_.operand_count() + i);
      moves.push_back({type, result.Unless(writes_result, spare).Unless(is_first, operand).value(),
                       spare.Unless(writes_result, result).value()});
      spare = spare.With(b_.CreatePtrAdd(spare.value(), b_.getInt64(SpareRowBytes(sort_, i))));
    }
    return moves;
  }

  // The comparator only chooses between runs that both have elements left, so whatever it says,
  // each element is moved once.
  void Merge(const std::vector<Move>& moves, Lanes begin, Lanes middle, Lanes end) {
    b_.CreateStore(begin.value(), left_);
    b_.CreateStore(middle.value(), right_);
    For(begin, end, Index(1), [&](Lanes position) {
      const Lanes left(b_, b_.CreateLoad(b_.getInt64Ty(), left_));
      const Lanes right(b_, b_.CreateLoad(b_.getInt64Ty(), right_));
      const Lanes has_right = right < end;
      const Lanes readable_right = left.Unless(has_right, right);
      std::vector<llvm::Value*> arguments;
      for (const Move& move : moves) {
        arguments.push_back(elements_.FromMemory(move.type, Load(move, readable_right)));
        arguments.push_back(elements_.FromMemory(move.type, Load(move, left)));
      }
      const Lanes right_is_before(b_, elements_.Apply(*sort_.callee(), arguments)[0]);
      const Lanes takes_right = has_right & (right_is_before | (left >= middle));
      // As arithmetic, or LLVM would turn the choice into a branch that cannot be predicted.
      const Lanes step = takes_right.Resize(64);
      const Lanes taken = left + (right - left) * step;
      for (const Move& move : moves) {
        b_.CreateStore(Load(move, taken), Address(move.type, move.to, position));
      }
      b_.CreateStore((left + 1 - step).value(), left_);
      b_.CreateStore((right + step).value(), right_);
    });
  }

  llvm::Value* Load(const Move& move, Lanes index) {
    return b_.CreateLoad(elements_.MemoryType(move.type), Address(move.type, move.from, index));
  }

  const Instruction& sort_;
  llvm::Function& stage_;
  llvm::IRBuilder<> b_;
  ElementEmitter elements_;
  llvm::Value* left_;  // The next element of each of the two runs being merged.
  llvm::Value* right_;
};

}  // namespace

void EmitSort(const Instruction& sort, llvm::Function& stage, const Target& target) {
  SortEmitter(sort, stage, target).Emit();
}

}  // namespace hlojit
