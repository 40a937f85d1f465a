// The generators of Salmon et al., "Parallel random numbers: as easy as 1, 2, 3", as u32
// arithmetic on one array of blocks, so that they fuse and vectorize like any elementwise code.
#include <algorithm>
#include <cstdint>
#include <vector>

#include "hlojit/hlo/integers.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/lowering/lowering.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/passes/rewriter.h"

namespace hlojit::lowering {
namespace {

using enum ElementType;
using Words = std::vector<Expr>;  // Of 32 bits, the lowest first.

// Blocks are numbered in 32-bit lanes.
constexpr int64_t kMaxBlocks = int64_t{1} << 32;

Words Split(const std::vector<Expr>& numbers) {
  Words words;
  for (const Expr& number : numbers) {
    words.push_back(number.Convert(kU32));
    words.push_back((number >> 32).Convert(kU32));
  }
  return words;
}

Words JoinPairs(const Words& words) {
  Words numbers;
  for (size_t i = 0; i < words.size(); i += 2) {
    numbers.push_back(words[i].Convert(kU64) | (words[i + 1].Convert(kU64) << 32));
  }
  return numbers;
}

// first + i for each block i. The upper words take one of two values, both found on scalars.
Words Counters(const Words& first, int64_t blocks) {
  const Expr numbers = Positions(first[0].builder(), {blocks}, kU32);
  Words counters = {first[0].Broadcast({blocks}) + numbers};
  const Expr has_wrapped = counters[0] < numbers;
  Expr carry = 1;
  for (size_t i = 1; i < first.size(); ++i) {
    const Expr carried = first[i] + carry;
    carry = (carried < first[i]).Convert(kU32);
    counters.push_back(
        Select(has_wrapped, carried.Broadcast({blocks}), first[i].Broadcast({blocks})));
  }
  return counters;
}

Words Threefry2x32(Words key, const Words& counter) {
  constexpr int kRounds = 20;
  constexpr int kRoundsPerKey = 4;
  constexpr int kRotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
  constexpr uint32_t kParity = 0x1BD11BDA;
  const DimVector& dims = counter[0]->dims();
  key.push_back(key[0] ^ key[1] ^ kParity);
  Expr x = counter[0] + key[0].Broadcast(dims);
  Expr y = counter[1] + key[1].Broadcast(dims);
  for (int round = 0; round < kRounds; ++round) {
    const int rotation = kRotations[round % std::size(kRotations)];
    x = x + y;
    y = ((y << rotation) | (y >> (32 - rotation))) ^ x;
    if ((round + 1) % kRoundsPerKey != 0) continue;
    const int injection = (round + 1) / kRoundsPerKey;
    x = x + key[injection % 3].Broadcast(dims);
    y = y + (key[(injection + 1) % 3] + injection).Broadcast(dims);
  }
  return {x, y};
}

Words Philox4x32(const Words& key, Words x) {
  constexpr uint32_t kRounds = 10;
  constexpr uint32_t kMultipliers[] = {0xD2511F53, 0xCD9E8D57};
  constexpr uint32_t kKeySteps[] = {0x9E3779B9, 0xBB67AE85};
  const DimVector dims = x[0]->dims();
  const Expr first = x[0].Like(kMultipliers[0]);
  const Expr second = x[0].Like(kMultipliers[1]);
  for (uint32_t round = 0; round < kRounds; ++round) {
    const auto round_key = [&](int i) { return (key[i] + round * kKeySteps[i]).Broadcast(dims); };
    x = {Op(Opcode::kMulhi, x[2], second) ^ x[1] ^ round_key(0), x[2] * second,
         Op(Opcode::kMulhi, x[0], first) ^ x[3] ^ round_key(1), x[0] * first};
  }
  return x;
}

// The result, seen as [outer, length, inner]. A block's numbers are neighbours along the middle.
struct Arrangement {
  int64_t outer, length, inner;
};

// 32-bit Threefry pairs along the first even dimension, or else along the first of the largest.
Arrangement PairedDimension(DimSpan dims) {
  if (dims.empty()) return {1, 1, 1};
  const int64_t* paired = std::ranges::find_if(dims, [](int64_t size) { return size % 2 == 0; });
  if (paired == dims.end()) paired = std::ranges::max_element(dims);
  const size_t d = paired - dims.begin();
  return {Product(dims.first(d)), *paired, Product(dims.subspan(d + 1))};
}

Expr Interleave(const std::vector<Expr>& numbers, const Arrangement& arrangement) {
  Builder& b = numbers[0].builder();
  if (numbers.size() == 1) return numbers[0];
  const auto [outer, length, inner] = arrangement;
  const int64_t groups = CeilDiv(length, numbers.size());
  DimVector dims = {outer * groups, 1};
  if (inner > 1) dims.push_back(inner);
  Values parts;
  for (const Expr& number : numbers) parts.push_back(number.Reshape(dims).get());
  const int64_t padded = groups * numbers.size();
  Instruction* all = b.Concatenate(parts, 1);
  if (padded == length) return {b, all};
  return {b, b.SliceInDim(b.Reshape(all, {outer, padded, inner}), 1, 0, length)};
}

Instruction* Advance(Builder& b, const std::vector<Expr>& state, int64_t blocks) {
  std::vector<Expr> next = state;
  next[1] = state[1] + blocks;
  if (state.size() > 2) next[2] = state[2] + (next[1] < state[1]).Convert(kU64);
  Values parts;
  for (const Expr& part : next) parts.push_back(part.Reshape({1}).get());
  return b.Concatenate(parts, 0);
}

absl::StatusOr<Instruction*> ExpandGenerator(Instruction& op, Builder& b) {
  if (!op.is(Opcode::kRngBitGenerator)) return nullptr;
  const Shape& shape = op.shape().elements()[1];
  if (shape.element_count() == 0) return b.Tuple({op.operand(0), Zeros(b, shape)});
  const bool is_threefry = op.attrs<RngBitsAttrs>().algorithm == RngAlgorithm::kThreefry;
  const int width = BitWidth(shape.type());
  const Arrangement arrangement = is_threefry && width < 64
                                      ? PairedDimension(shape.dims())
                                      : Arrangement{1, shape.element_count(), 1};
  const int64_t per_block = (is_threefry ? 2 : 4) / (width == 64 ? 2 : 1);
  const int64_t blocks =
      arrangement.outer * CeilDiv(arrangement.length, per_block) * arrangement.inner;
  if (blocks > kMaxBlocks) {
    return Unimplemented("one rng-bit-generator gives at most ", kMaxBlocks, " blocks");
  }

  std::vector<Expr> state;
  for (int64_t i = 0; i < op.operand(0)->shape().dim(0); ++i) {
    state.emplace_back(b, b.Reshape(b.SliceInDim(op.operand(0), 0, i, i + 1), {}));
  }
  const Words key = Split({state[0]});
  // Philox with a short state takes the key for the upper half of its counter.
  const Words words =
      is_threefry ? Threefry2x32(key, Counters(Split({state[1]}), blocks))
                  : Philox4x32(key, Counters(Split({state[1], state[2 % state.size()]}), blocks));
  const Expr bits = Interleave(width == 64 ? JoinPairs(words) : words, arrangement);
  const Expr data = bits.Reshape(shape.dims()).Convert(UnsignedType(width)).Bitcast(shape.type());
  return b.Tuple({Advance(b, state, blocks), data.get()});
}

}  // namespace
}  // namespace hlojit::lowering

absl::StatusOr<bool> hlojit::ExpandRngBitGenerators(Module& module) {
  return RewriteOnce(module, {lowering::ExpandGenerator});
}
