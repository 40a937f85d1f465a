// Emits symbolic indices as integers, addresses and conditions.
#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "hlojit/codegen/emit/kernels/scopes.h"
#include "hlojit/hlo/analysis/index_maps.h"

namespace hlojit {

class IndexEmitter {
 public:
  // Emits the element that an index is read from, in 32 or 64 bits.
  using ElementSource = std::function<Placed(const Instruction& array, const Point&)>;

  // Conditions are computed in lanes of `mask_bits` where they can be.
  IndexEmitter(Scopes& scopes, IndexPool& pool, int mask_bits, ElementSource source)
      : scopes_(scopes), pool_(pool), mask_bits_(mask_bits), source_(std::move(source)) {}

  // An i64; or with lanes, a vector of i32 if that holds the range, and otherwise of i64.
  Placed Emit(const Index& index);
  // `base` plus `offset` elements. The offset has no lanes.
  Placed Address(llvm::Value* base, llvm::Type* element, const Index& offset);
  // Whether all the guards hold; a constant wherever their ranges decide it.
  Placed Holds(absl::Span<const Guard> guards);

  // Whether the lanes of `index` are all inside [0, size) or all outside.
  bool LanesAgree(const Index& index, int64_t size);

 private:
  Placed IsBelow(const Index& index, int64_t size);
  Placed EmitTerm(const Index::Term& term, int bits);
  Scopes::Binding EmitAtom(const Atom& atom);
  llvm::Value* Clamp(const Placed& x, bool is_signed, const Atom& bounds);

  Scopes& scopes_;
  IndexPool& pool_;
  int mask_bits_;
  ElementSource source_;
};

}  // namespace hlojit
