// The loops that are open while a sweep is emitted.
//
// Each keeps its block unterminated until the loop inside it closes, so code can still be added
// ahead of that loop. Every value is emitted in the outermost scope where its inputs exist: nothing
// is left for LLVM to hoist.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "hlojit/hlo/analysis/index.h"
#include "llvm/IR/IRBuilder.h"

namespace hlojit {

using Values = std::vector<llvm::Value*>;

// A scalar or a vector, and the number of loops that it is computed inside.
struct Placed {
  llvm::Value* value = nullptr;
  int depth = 0;
};

inline int DepthOf(const Dependence& dependence) { return std::bit_width(dependence.loops); }
int64_t LanesOf(const llvm::Value* value);
// `element` itself for one lane.
llvm::Type* WithLanes(llvm::Type* element, int64_t lanes);

class Scopes {
 public:
  // An atom's value times `scale`: a loop counts elements, while its variable counts vectors.
  struct Binding {
    llvm::Value* value;
    int64_t scale = 1;
  };
  struct Scope {
    llvm::BasicBlock* block;
    absl::flat_hash_map<const Atom*, Binding> atoms;
    absl::flat_hash_map<std::pair<const Instruction*, Point>, std::vector<Placed>> elements;
    absl::flat_hash_map<std::pair<const Instruction*, Index>, Values> tiles;
  };

  Scopes(llvm::IRBuilder<>& builder, IndexPool& pool) : b_(builder), pool_(pool) {
    scopes_.push_back({builder.GetInsertBlock()});
  }

  int depth() const { return static_cast<int>(scopes_.size()) - 1; }
  // The reference lasts until a loop is opened.
  Scope& operator[](int depth) { return scopes_[depth]; }
  // Moves the builder to the end of a scope.
  llvm::IRBuilder<>& At(int depth);
  llvm::IRBuilder<>& Innermost() { return At(depth()); }

  // The value with `lanes` lanes: a scalar is repeated, in its own scope.
  llvm::Value* Spread(const Placed& placed, int64_t lanes);
  // Picks between two values of one type, where the builder stands.
  llvm::Value* Select(llvm::Value* condition, llvm::Value* on_true, llvm::Value* on_false);

  // A variable of the innermost scope in [0, count), whose `scale`-fold is `value`. Returns that.
  Index Bind(llvm::Value* value, int64_t count, int64_t scale = 1);

  llvm::AllocaInst* NewStackSlot(llvm::Type* type);

  // Runs `emit` as if only `depth` loops were open.
  void Hoisted(int depth, absl::FunctionRef<void()> emit);
  // For each i from `begin`, which is below `end`, by `step`. The body turns the carried values
  // into the next ones, and the last are returned.
  Values Loop(llvm::Value* begin, llvm::Value* end, int64_t step, const Values& carried,
              absl::FunctionRef<Values(llvm::Value* i, const Values&)> body);
  void If(llvm::Value* condition, absl::FunctionRef<void()> body);
  // Picks between two ways to compute a value within one scope; the second is the rare one.
  llvm::Value* Either(int depth, llvm::Value* condition, absl::FunctionRef<llvm::Value*()> usual,
                      absl::FunctionRef<llvm::Value*()> rare);

 private:
  llvm::BasicBlock* NewBlock();

  llvm::IRBuilder<>& b_;
  IndexPool& pool_;
  std::vector<Scope> scopes_;
};

}  // namespace hlojit
