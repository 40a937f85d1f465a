#include "hlojit/tools/fuzz/generator.h"

#include <algorithm>
#include <vector>

#include "hlojit/tools/fuzz/recipes.h"
#include "hlojit/tools/fuzz/twins.h"

namespace hlojit::fuzz {
namespace {

using enum ElementType;

struct WeightedRecipe {
  Recipe recipe;
  int weight;
  bool nests = false;
};
constexpr WeightedRecipe kRecipes[] = {
    {AddElementwise, 50},
    {AddConvert, 8},
    {AddBitcastConvert, 4},
    {AddMap, 1},
    {AddRandomBits, 1},
    {AddBroadcast, 7},
    {AddConcatenate, 7},
    {AddDynamicSlice, 5},
    {AddGather, 6},
    {AddPad, 6},
    {AddReshape, 10},
    {AddReverse, 4},
    {AddSlice, 7},
    {AddTranspose, 9},
    {AddUpdate, 10},
    {AddArgMax, 3},
    {AddDynamicReduce, 1},
    {AddOrderedReduce, 4},
    {AddReduce, 13},
    {AddReduceWindow, 5},
    {AddRowPattern, 6},
    {AddSelectAndScatter, 1},
    {AddSort, 3},
    {AddTopK, 1},
    {AddPairwise, 1},
    {AddStencil, 2},
    {AddSweepLoop, 1, true},
    {AddUnrolledSweep, 1, true},
    {AddConvolution, 5},
    {AddDot, 9},
    {AddIdentity, 3},
    {AddCall, 1, true},
    {AddConditional, 4, true},
    {AddScan, 1, true},
    {AddWhile, 8, true},
};
constexpr int kMaxDepth = 2;

// On both sides of every vector width, and of the limits on unrolling.
constexpr int64_t kSizes[] = {1,  1,  2,  2,  3,  3,  4,  4,  5,  6,  7,  8,  8,  9,
                              12, 15, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65, 129};
// Large enough for threads, for tiles and for blocks of rows.
constexpr int64_t kLargeSizes[] = {3, 17, 64, 100, 127, 128, 255, 257, 300, 513, 1025, 4099, 70001};

Palette ChoosePalette(Random& random) {
  Palette palette;
  const bool large = random.OneIn(30);
  palette.max_elements = large ? 120'000 : random.Of({30, 300, 1200, 1200, 5000});
  palette.fills_arrays = large;
  for (int64_t count = random.Between(2, 4); count > 0; --count) {
    palette.sizes.push_back(large ? random.From(kLargeSizes) : random.From(kSizes));
  }
  if (random.OneIn(25)) palette.sizes.push_back(0);
  const size_t type_count = random.Between(1, 3);
  while (palette.types.size() < type_count) {
    const ElementType type = random.OneIn(3) ? random.From(kAllElementTypes)
                                             : random.Of({kF32, kF32, kS32, kS32, kF64, kBF16});
    if (KindOf(type) != TypeKind::kNoData) palette.types.push_back(type);
  }
  return palette;
}

Recipe ChooseRecipe(Scope& scope) {
  std::vector<Recipe> choices;
  for (const auto& [recipe, weight, nests] : kRecipes) {
    if (!nests || scope.depth() < kMaxDepth) choices.insert(choices.end(), weight, recipe);
  }
  return scope.random().From(choices);
}

// Fast math may fuse a product with a sum, multiply by a reciprocal, or skip a 16-bit rounding.
bool FastMathMayChange(const Instruction& op) {
  if (IsComplex(op.type()) || op.type() == kF16 || op.type() == kBF16) return true;
  const auto converts = [](const Use& use) { return use.user->is(Opcode::kConvert); };
  if (op.is(Opcode::kMultiply) && !op.uses().empty() && std::ranges::all_of(op.uses(), converts)) {
    return false;
  }
  return IsFloat(op.type()) && (op.is(Opcode::kMultiply) || op.is(Opcode::kDivide));
}

bool FastMathMayChange(const Module& module) {
  for (const Computation* computation : module.PostOrder()) {
    for (const Instruction* op : computation->PostOrder()) {
      if (FastMathMayChange(*op)) return true;
    }
  }
  return false;
}

// Lets some results overwrite an argument of their shape.
void Donate(Random& random, Module& module) {
  const Shape& root = module.entry()->root()->shape();
  const std::vector<Shape> results = root.Leaves();
  DimVector unpaired = random.Permutation(std::ssize(results));
  std::vector<Alias>& aliases = module.config().aliases;
  for (const Instruction* parameter : module.entry()->parameters()) {
    const auto found =
        std::ranges::find(unpaired, parameter->shape(), [&](int64_t i) { return results[i]; });
    if (found == unpaired.end() || random.OneIn(4)) continue;
    aliases.push_back({.result_path = root.is_tuple() ? DimVector{*found} : DimVector{},
                       .operand = parameter->attrs<ParameterAttrs>().number});
    unpaired.erase(found);
  }
}

Generated GenerateFromRecipes(Random& random) {
  const Palette palette = ChoosePalette(random);
  Generated generated;
  Module& module = generated.module;
  module.set_entry(module.AddComputation("main"));
  Scope scope(random, palette, Builder(*module.entry()));
  Builder& b = scope.builder();
  Grow(scope, random.Of({2, 3, 4, 6, 8, 12, 16}));
  Instruction* approximate = random.OneIn(5) ? AddApproximate(scope) : nullptr;
  Instruction* spare = approximate == nullptr && random.OneIn(3) ? scope.AnyReal(1) : nullptr;
  std::vector<Instruction*> results = scope.Results();
  if (spare != nullptr) {
    b.Finish(b.Tuple({b.Tuple(results), spare}));
    generated.fast_math = !FastMathMayChange(module);
    if (generated.fast_math && random.OneIn(2)) approximate = FastMathPattern(scope, spare);
  }
  if (approximate != nullptr) {
    results.push_back(approximate);
    generated.tolerance = {};
  }
  b.Finish(results.size() == 1 ? results[0] : b.Tuple(results));
  if (random.OneIn(2)) Donate(random, module);
  return generated;
}

}  // namespace

void Grow(Scope& scope, int64_t count) {
  for (; count > 0; --count) scope.Offer(ChooseRecipe(scope)(scope));
}

Generated Generate(uint64_t seed) {
  Random random(seed);
  Generated generated = random.OneIn(25)   ? GenerateLongSum(random)
                        : random.OneIn(10) ? GenerateDynamicChain(random)
                                           : GenerateFromRecipes(random);
  if (generated.twin) generated.fast_math = random.OneIn(4);
  Module& module = generated.module;
  for (Computation* computation : module.PostOrder()) computation->RemoveDeadInstructions();
  module.RemoveDeadComputations();
  return generated;
}

}  // namespace hlojit::fuzz
