// Turns the formulas of hlo/analysis/index.h into integer code. In `1024 * i + j + lane`, the term
// in i is computed in the loop over i and the term in j in the loop inside it, while the lanes are
// a constant vector. A test that the formula's range already decides becomes a constant, and costs
// nothing.
#include "hlojit/codegen/emit/kernels/index_emitter.h"

#include <algorithm>

#include "hlojit/codegen/plan/loops/access_summary.h"
#include "hlojit/hlo/status.h"

namespace hlojit {
namespace {

using enum Atom::Kind;

// Outer loops first, so that each partial sum is computed as rarely as can be.
std::vector<Index::Term> OutermostFirst(const Index& index) {
  std::vector<Index::Term> terms(index.terms().begin(), index.terms().end());
  std::ranges::sort(terms, {}, [](const Index::Term& term) {
    return std::pair(DepthOf(term.atom->dependence), term.atom->id);
  });
  return terms;
}

llvm::Constant* Number(llvm::Type* type, int64_t value) {
  return llvm::ConstantInt::get(type, value, /*IsSigned=*/true, /*ImplicitTrunc=*/true);
}

bool FitsInt32(int64_t low, int64_t high) { return low > INT32_MIN && high < INT32_MAX; }

}  // namespace

Placed IndexEmitter::Emit(const Index& index) {
  const int64_t lanes = index.dependence().lanes;
  const int bits = lanes > 1 && FitsInt32(index.low(), index.high()) ? 32 : 64;
  llvm::Type* type = scopes_.At(0).getIntNTy(bits);
  const auto add = [&](Placed& sum, const Placed& term) {
    const int depth = std::max(sum.depth, term.depth);
    const int64_t width = std::max(LanesOf(sum.value), LanesOf(term.value));
    llvm::Value* x = scopes_.Spread(sum, width);
    llvm::Value* y = scopes_.Spread(term, width);
    const auto* constant = llvm::dyn_cast<llvm::Constant>(x);
    sum = {constant && constant->isNullValue() ? y : scopes_.At(depth).CreateAdd(y, x), depth};
  };
  Placed sum{Number(type, index.constant())};
  for (const Index& part : {index.UniformPart(), index.LanePart()}) {
    for (const Index::Term& term : OutermostFirst(part)) add(sum, EmitTerm(term, bits));
  }
  return sum;
}

Placed IndexEmitter::Address(llvm::Value* base, llvm::Type* element, const Index& offset) {
  Placed address{base};
  for (const Index::Term& term : OutermostFirst(offset)) {
    const Placed step = EmitTerm(term, 64);
    address = {scopes_.At(step.depth).CreateGEP(element, address.value, step.value), step.depth};
  }
  if (offset.constant() != 0) {
    address.value =
        scopes_.At(address.depth).CreateConstGEP1_64(element, address.value, offset.constant());
  }
  return address;
}

Placed IndexEmitter::EmitTerm(const Index::Term& term, int bits) {
  auto [value, scale] = EmitAtom(*term.atom);
  const int depth = DepthOf(term.atom->dependence);
  llvm::IRBuilder<>& b = scopes_.At(depth);
  if (term.factor % scale != 0) {
    value = b.CreateExactUDiv(value, b.getInt64(std::exchange(scale, 1)));
  }
  value = b.CreateSExtOrTrunc(value, value->getType()->getWithNewBitWidth(bits));
  if (term.factor != scale) {
    value = b.CreateMul(value, Number(value->getType(), term.factor / scale));
  }
  return {value, depth};
}

Scopes::Binding IndexEmitter::EmitAtom(const Atom& atom) {
  const int depth = DepthOf(atom.dependence);
  if (const auto known = scopes_[depth].atoms.find(&atom); known != scopes_[depth].atoms.end()) {
    return known->second;
  }
  HLOJIT_CHECK(atom.kind != kVariable);
  llvm::Value* value = nullptr;
  if (atom.kind == kLane) {
    std::vector<uint32_t> lanes(atom.high + 1);
    for (size_t i = 0; i < lanes.size(); ++i) lanes[i] = i;
    value = llvm::ConstantDataVector::get(scopes_.At(0).getContext(), lanes);
  } else if (atom.array != nullptr) {
    Placed element = source_(*atom.array, atom.operands);
    const bool is_signed = IsSigned(atom.array->type());
    const bool stays_narrow = atom.kind == kElement && BitWidth(atom.array->type()) <= 32 &&
                              FitsInt32(atom.low, atom.high) && LanesOf(element.value) > 1;
    llvm::Type* type = element.value->getType()->getWithNewBitWidth(stays_narrow ? 32 : 64);
    element.value = scopes_.At(element.depth).CreateIntCast(element.value, type, is_signed);
    value = atom.kind == kElement ? Clamp(element, is_signed, atom) : element.value;
    value = scopes_.Spread({value, depth}, atom.dependence.lanes);
  } else if (atom.kind == kClamp) {
    value = Clamp(Emit(atom.operands[0]), /*is_signed=*/true, atom);
  } else {
    value = Emit(atom.operands[0]).value;
    llvm::Value* divisor = Number(value->getType(), atom.divisor);
    llvm::IRBuilder<>& b = scopes_.At(depth);
    value = atom.kind == kQuotient ? b.CreateUDiv(value, divisor) : b.CreateURem(value, divisor);
  }
  return scopes_[depth].atoms[&atom] = {value};
}

llvm::Value* IndexEmitter::Clamp(const Placed& x, bool is_signed, const Atom& bounds) {
  llvm::IRBuilder<>& b = scopes_.At(x.depth);
  llvm::Type* type = x.value->getType();
  if (!is_signed) {
    return b.CreateBinaryIntrinsic(llvm::Intrinsic::umin, x.value, Number(type, bounds.high));
  }
  llvm::Value* raised =
      b.CreateBinaryIntrinsic(llvm::Intrinsic::smax, x.value, Number(type, bounds.low));
  return b.CreateBinaryIntrinsic(llvm::Intrinsic::smin, raised, Number(type, bounds.high));
}

bool IndexEmitter::LanesAgree(const Index& index, int64_t size) {
  const int64_t lanes = index.dependence().lanes;
  return lanes == 1 || (size % lanes == 0 && index.LanePart().IsWithin(lanes) &&
                        pool_.Remainder(index.UniformPart(), lanes) == 0);
}

Placed IndexEmitter::IsBelow(const Index& index, int64_t size) {
  const std::optional<DimVector> offsets = LaneOffsets(index);
  const Index part = index.LanePart();
  const int64_t reach = part.high() + 1;
  if (part.is_constant() || !offsets || part.low() < 0 ||
      std::bit_width<uint64_t>(reach - 1) >= mask_bits_) {
    const Placed x = Emit(index);
    llvm::Value* limit = Number(x.value->getType(), std::min(size, index.high() + 1));
    return {scopes_.At(x.depth).CreateICmpULT(x.value, limit), x.depth};
  }
  // The bounds move instead of the lanes, which then fit in lanes as narrow as the data's.
  const int depth = DepthOf(index.dependence());
  llvm::Type* type = scopes_.At(0).getIntNTy(mask_bits_);
  const auto bound = [&](const Index& lane) {
    llvm::Value* scalar = Emit(pool_.Clamp(lane - index.UniformPart(), 0, reach) - 1).value;
    llvm::IRBuilder<>& b = scopes_.At(depth);
    return b.CreateVectorSplat(offsets->size(), b.CreateTrunc(scalar, type));
  };
  std::vector<llvm::Constant*> numbers;
  for (int64_t offset : *offsets) numbers.push_back(Number(type, offset));
  llvm::Value* lanes = llvm::ConstantVector::get(numbers);
  llvm::Value* above = index.low() < 0 ? scopes_.At(depth).CreateICmpSGT(lanes, bound(0)) : nullptr;
  if (above != nullptr && index.high() < size) return {above, depth};
  llvm::Value* below = scopes_.At(depth).CreateICmpSLE(lanes, bound(size));
  return {above != nullptr ? scopes_.At(depth).CreateAnd(above, below) : below, depth};
}

Placed IndexEmitter::Holds(absl::Span<const Guard> guards) {
  Placed all{scopes_.At(0).getTrue()};
  for (const auto& [index, size] : guards) {
    if (index.high() < 0 || index.low() >= size) return {scopes_.At(0).getFalse()};
  }
  for (const auto& [index, size] : guards) {
    const Placed holds = IsBelow(LanesAgree(index, size) ? index.UniformPart() : index, size);
    if (&index == &guards[0].index) {
      all = holds;
      continue;
    }
    const int64_t lanes = std::max(LanesOf(all.value), LanesOf(holds.value));
    const int depth = std::max(all.depth, holds.depth);
    all = {scopes_.At(depth).CreateAnd(scopes_.Spread(all, lanes), scopes_.Spread(holds, lanes)),
           depth};
  }
  return all;
}

}  // namespace hlojit
