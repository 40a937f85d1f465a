// Emits an element by asking for those that it is made from, down to the loads.
//
// For `subtract(x, broadcast(top))` at (i, j), it asks for x at (i, j) and for top at (i). The
// broadcast has cost no code: it only changed the point. top's point does not depend on j, so its
// code goes ahead of the loop over j. Each element is remembered, so a second use finds it there.
#include "hlojit/codegen/emit/kernels/value_emitter.h"

#include <algorithm>

#include "hlojit/codegen/emit/kernels/accumulation.h"
#include "hlojit/hlo/status.h"
#include "llvm/IR/Module.h"

namespace hlojit {

using enum Opcode;

ValueEmitter::ValueEmitter(llvm::IRBuilder<>& builder, const Target& target, Values operands,
                           int64_t register_lanes)
    : scopes_(builder, pool_),
      indices_(scopes_, pool_, static_cast<int>(8 * target.vector_bytes / register_lanes),
               std::bind_front(&ValueEmitter::EmitIndexElement, this)),
      memory_(scopes_, indices_, pool_, target.unit >= VectorUnit::kAvx512),
      elements_(builder, target),
      operands_(std::move(operands)),
      register_lanes_(register_lanes) {}

Placed ValueEmitter::Emit(const Instruction& op, const Point& point) {
  return EmitAll(op, point)[0];
}

std::vector<Placed> ValueEmitter::EmitAll(const Instruction& op, const Point& point) {
  const int depth = DepthOf(DependenceOf(point));
  std::pair key(&op, point);
  if (const auto known = scopes_[depth].elements.find(key);
      known != scopes_[depth].elements.end()) {
    return known->second;
  }
  std::vector<Placed> results;
  const bool is_of_one_row =
      batch_.row && DependenceOf(point).lanes == 1 && depth == DepthOf(batch_.row->dependence());
  if (is_of_one_row && (IsAccumulation(op) || op.has(kElementwise))) {
    results = EmitForWholeBatch(op, point);
  } else if (IsAccumulation(op)) {
    scopes_.Hoisted(depth, [&] {
      for (llvm::Value* value : EmitAccumulation(*this, op, point)) {
        results.push_back({value, depth});
      }
    });
  } else {
    results = {EmitUncached(op, point)};
  }
  return scopes_[depth].elements[std::move(key)] = results;
}

// What a row needs once, such as its maximum, is computed for all rows ahead of the loop over them.
std::vector<Placed> ValueEmitter::EmitForWholeBatch(const Instruction& op, const Point& point) {
  const Batch inside = std::exchange(batch_, {.is_active = true});
  std::vector<Placed> results = EmitAll(op, pool_.Substitute(point, *inside.row, inside.lanes));
  batch_ = inside;
  const Placed row = indices_.Emit(*inside.row);
  for (Placed& result : results) {
    if (LanesOf(result.value) == 1) continue;
    result = {scopes_.At(row.depth).CreateExtractElement(result.value, row.value), row.depth};
  }
  return results;
}

Values ValueEmitter::EmitReads(absl::Span<const Read> reads, int64_t lanes) {
  Values values;
  for (const Read& read : reads) {
    for (const Placed& placed : EmitAll(*read.array, read.point)) {
      values.push_back(scopes_.Spread(placed, lanes));
    }
  }
  return values;
}

Placed ValueEmitter::EmitUncached(const Instruction& op, const Point& point) {
  if (op.has(kElementwise) || op.is(kBitcastConvert)) return EmitElementwise(op, point);
  if (op.is(kParameter)) return EmitLoad(op, operands_[op.attrs<ParameterAttrs>().number], point);
  if (op.is(kConstant)) return EmitConstant(op, point);
  if (op.is(kIota)) return EmitIota(op, point);
  if (op.is(kGetTupleElement)) {
    return EmitAll(*op.operand(0), point)[op.attrs<TupleIndexAttrs>().index];
  }
  HLOJIT_CHECK(op.has(kMovesData));
  const std::vector<Read> reads = ReadsOf(pool_, op, point);
  if (op.is(kDynamicUpdateSlice)) return EmitChoice({reads[1], reads[0]});
  return EmitChoice(
      absl::MakeSpan(reads).first(op.is(kConcatenate) || op.is(kPad) ? reads.size() : 1));
}

Placed ValueEmitter::EmitLoad(const Instruction& op, llvm::Value* base, const Point& point) {
  const Placed stored =
      memory_.Load({base, elements_.MemoryType(op.type()), op.dims(), &op}, point);
  scopes_.At(stored.depth);
  return {elements_.FromMemory(op.type(), stored.value), stored.depth};
}

Placed ValueEmitter::EmitConstant(const Instruction& op, const Point& point) {
  const Literal& literal = *op.literal();
  const Index offset = pool_.Clamp(pool_.Offset(point, op.dims()), 0, Product(op.dims()) - 1);
  if (offset.is_constant()) return {elements_.Constant(literal, offset.constant())};
  llvm::Value*& table = constant_tables_[&op];
  if (table == nullptr) {
    const llvm::StringRef bytes(reinterpret_cast<const char*>(literal.data()),
                                op.shape().byte_size());
    llvm::GlobalVariable* global =
        scopes_.At(0).CreateGlobalString(bytes, "table", 0, nullptr, /*AddNull=*/false);
    global->setAlignment(llvm::Align(8));
    table = global;
  }
  return EmitLoad(op, table, point);
}

Placed ValueEmitter::EmitIota(const Instruction& op, const Point& point) {
  const Placed index = indices_.Emit(point[op.attrs<IotaAttrs>().dim]);
  const ElementType index_type =
      SignedType(static_cast<int>(index.value->getType()->getScalarSizeInBits()));
  scopes_.At(index.depth);
  return {
      index_type == op.type() ? index.value : elements_.Convert(index.value, index_type, op.type()),
      index.depth};
}

Placed ValueEmitter::EmitElementwise(const Instruction& op, const Point& point) {
  std::vector<Placed> operands;
  int depth = 0;
  int64_t lanes = 1;
  for (const Instruction* operand : op.operands()) {
    operands.push_back(operand->shape().is_scalar() ? Emit(*operand, {}) : Emit(*operand, point));
    depth = std::max(depth, operands.back().depth);
    lanes = std::max(lanes, LanesOf(operands.back().value));
  }
  Values values;
  for (const Placed& operand : operands) values.push_back(scopes_.Spread(operand, lanes));
  scopes_.At(depth);
  return {elements_.Emit(op, values), depth};
}

// The first candidate whose guards hold. The last needs no test, since one of them must.
Placed ValueEmitter::EmitChoice(absl::Span<const Read> candidates) {
  Placed chosen;
  const auto possible = [](const Read& read) {
    return std::ranges::none_of(
        read.guards, [](const Guard& g) { return g.index.high() < 0 || g.index.low() >= g.size; });
  };
  const auto* certain =
      std::ranges::find_if(candidates, [](const Read& read) { return read.guards.empty(); });
  for (size_t i = std::min<size_t>(certain - candidates.begin() + 1, candidates.size()); i-- > 0;) {
    if (!possible(candidates[i]) && (i > 0 || chosen.value != nullptr)) continue;
    const Placed value = Emit(*candidates[i].array, candidates[i].point);
    if (chosen.value == nullptr) {
      chosen = value;
      continue;
    }
    const Placed holds = indices_.Holds(candidates[i].guards);
    const int depth = std::max({holds.depth, value.depth, chosen.depth});
    const int64_t lanes =
        std::max({LanesOf(holds.value), LanesOf(value.value), LanesOf(chosen.value)});
    scopes_.At(depth);
    chosen = {
        scopes_.Select(holds.value, scopes_.Spread(value, lanes), scopes_.Spread(chosen, lanes)),
        depth};
  }
  return chosen;
}

Placed ValueEmitter::EmitIndexElement(const Instruction& array, const Point& point) {
  Placed element = Emit(array, point);
  if (BitWidth(array.type()) >= 32) return element;
  scopes_.At(element.depth);
  element.value = elements_.Convert(element.value, array.type(), ElementType::kS32);
  return element;
}

}  // namespace hlojit
