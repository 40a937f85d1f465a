// A fusion runs as one or more sweeps: loops over a domain that compute and store one element at
// each point. How the domain relates to the result depends on the fusion's root.
#pragma once

#include <cstdint>
#include <vector>

#include "hlojit/hlo/analysis/index_maps.h"
#include "hlojit/hlo/analysis/sum_order.h"

namespace hlojit {

enum class SweepKind : uint8_t {
  kMap,      // Over the result; a root tuple lists several results of the same dimensions.
  kPiece,    // One sweep over each operand of a concatenate.
  kUpdate,   // Over a dynamic-update-slice's update, into a result that holds the operand already.
  kScatter,  // Over a scatter's updates, likewise.
  kPrefix,   // Over the lines along which a reduce-window keeps a running total.
};

SweepKind SweepKindOf(const Instruction& root);
// How many of the root's first operands are updated in place to become its results.
int InPlaceOperands(const Instruction& root);

// Of a concatenate that stacks a few arrays along a new dimension, that dimension. Its sweep
// unrolls it innermost, so that the arrays can share their work.
std::optional<int64_t> StackDim(const Instruction& root);

// The dimension of a scatter's updates that vectors can run along: the last, if it is a window's.
std::optional<int64_t> ScatterVectorDim(const Instruction& scatter);

struct Sweep {
  const Instruction* root;
  SweepKind kind;
  int piece = 0;
  // Destinations count from this element of the result, so that like pieces share their code.
  int64_t result_offset = 0;
  DimVector domain;
};
std::vector<Sweep> SweepsOf(const Instruction& root);

// What a sweep does at one point of its domain, and for kPrefix at one step along the line.
struct SweepStep {
  std::vector<Read> reads;  // The values to store or combine, then any indices.
  Point destination;
  std::vector<Guard> guards;  // A scatter drops the update unless these hold.
};
SweepStep StepAt(IndexPool& pool, const Sweep& sweep, const Point& point, const Point& tap = {});

// Whether no step of an update writes the element that `read` takes from the target, unless it is
// the reading step itself, which writes at `destination`. So it is in `x[i, :] = 2 * x[j, :]`,
// whatever i and j are: each step stays in its own column.
bool IsOwnElement(const Sweep& sweep, const Point& destination, const Read& read);

}  // namespace hlojit
