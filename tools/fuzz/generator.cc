#include "hlojit/tools/fuzz/generator.h"

#include <vector>

#include "hlojit/tools/fuzz/recipes.h"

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
    {AddReduce, 13},
    {AddReduceWindow, 5},
    {AddRowPattern, 6},
    {AddSelectAndScatter, 1},
    {AddSort, 3},
    {AddTopK, 1},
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

}  // namespace

void Grow(Scope& scope, int64_t count) {
  for (; count > 0; --count) scope.Offer(ChooseRecipe(scope)(scope));
}

Generated Generate(uint64_t seed) {
  Random random(seed);
  const Palette palette = ChoosePalette(random);
  Generated generated{.exact = !random.OneIn(5)};
  Module& module = generated.module;
  module.set_entry(module.AddComputation("main"));
  Scope scope(random, palette, Builder(*module.entry()));
  Grow(scope, random.Of({2, 3, 4, 6, 8, 12, 16}));
  Instruction* approximate = generated.exact ? nullptr : AddApproximate(scope);
  std::vector<Instruction*> results = scope.Results();
  if (approximate != nullptr) results.push_back(approximate);
  scope.builder().Finish(results.size() == 1 ? results[0] : scope.builder().Tuple(results));
  for (Computation* computation : module.PostOrder()) computation->RemoveDeadInstructions();
  module.RemoveDeadComputations();
  return generated;
}

}  // namespace hlojit::fuzz
