#include "hlojit/tools/shrink/shrink.h"

#include <compare>
#include <cstdint>
#include <set>
#include <utility>
#include <vector>

#include "hlojit/hlo/verifier.h"
#include "hlojit/tools/shrink/edits.h"

namespace hlojit {
namespace {

// Callees first, and operands before users. A clone lists its instructions in the same order.
std::vector<Instruction*> AllInstructions(const Module& module) {
  std::vector<Instruction*> all;
  for (const Computation* computation : module.PostOrder()) {
    for (Instruction* op : computation->PostOrder()) all.push_back(op);
  }
  return all;
}

// Every step lowers this, so shrinking ends.
struct Cost {
  int64_t ops = 0;  // Those that compute something, and the values that loops carry.
  int64_t operands = 0;
  int64_t instructions = 0;
  double bytes = 0;
  auto operator<=>(const Cost&) const = default;
};

Cost CostOf(const Module& module) {
  Cost cost;
  for (const Instruction* op : AllInstructions(module)) {
    const bool is_splat = op->is(Opcode::kBroadcast) && op->operand(0)->is(Opcode::kConstant);
    const bool is_plumbing = op->is(Opcode::kTuple) || op->is(Opcode::kGetTupleElement);
    cost.ops += op->operands().empty() || is_splat || is_plumbing ? 0 : 1;
    if (op->is(Opcode::kWhile)) cost.ops += std::ssize(op->shape().elements());
    cost.operands += op->operand_count();
    cost.instructions += 1;
    cost.bytes += static_cast<double>(op->shape().byte_size());
  }
  return cost;
}

class Shrinker {
 public:
  Shrinker(const Module& module, const std::function<bool(const Module&)>& has_fault)
      : best_(module.Clone()), has_fault_(has_fault) {}

  Module Run() && {
    Try(best_.Clone());
    Cost before;
    do {
      before = CostOf(best_);
      // The earliest value that shows the fault cuts off the most...
      for (size_t at = 0; at < AllInstructions(best_).size(); ++at) {
        if (TryAt(MakeResult, at)) break;
      }
      // ...and so does the latest that can be replaced.
      for (Edit edit : {DropResult, Inline, ReplaceWithLeaf, Bypass, DropLoopState}) {
        TryFromLast(edit);
      }
      TrySmallerSizes();
    } while (CostOf(best_) < before);
    return std::move(best_);
  }

 private:
  bool Try(Module candidate) {
    Tidy(candidate);
    if (!(CostOf(candidate) < CostOf(best_)) || !Verify(candidate).ok() || !has_fault_(candidate)) {
      return false;
    }
    best_ = std::move(candidate);
    return true;
  }

  bool TryAt(Edit edit, size_t at) {
    for (int variant = 0;; ++variant) {
      Module candidate = best_.Clone();
      if (!edit(*AllInstructions(candidate)[at], variant)) return false;
      if (Try(std::move(candidate))) return true;
    }
  }

  void TryFromLast(Edit edit) {
    // Counted from the end, since a success removes instructions before its own.
    for (size_t skipped = 0, count = 0; skipped < (count = AllInstructions(best_).size());) {
      if (!TryAt(edit, count - 1 - skipped)) ++skipped;
    }
  }

  void TrySmallerSizes() {
    std::set<int64_t, std::greater<>> sizes;
    for (const Instruction* op : AllInstructions(best_)) {
      sizes.insert(op->dims().begin(), op->dims().end());
    }
    for (int64_t from : sizes) {
      // Those just above a half keep a tail after whole vectors.
      for (int64_t to : std::set<int64_t>{1, 2, 3, from / 2, from / 2 + 1, from - from / 4}) {
        if (to < 1 || to >= from) continue;
        Module candidate = best_.Clone();
        Resize(candidate, from, to);
        if (Try(std::move(candidate))) break;
      }
    }
  }

  Module best_;
  const std::function<bool(const Module&)>& has_fault_;
};

}  // namespace

Module Shrink(const Module& module, const std::function<bool(const Module&)>& has_fault) {
  return Shrinker(module, has_fault).Run();
}

}  // namespace hlojit
