#include "hlojit/hlo/analysis/aliases.h"

#include <utility>
#include <vector>

#include "hlojit/hlo/status.h"

namespace hlojit {

absl::StatusOr<int> LeafNumber(const Shape& shape, DimSpan path) {
  if (path.empty() && !shape.is_tuple()) return 0;
  if (path.empty() || path[0] < 0 || path[0] >= std::ssize(shape.elements())) {
    return InvalidArgument("an alias has an index that names no array");
  }
  HLOJIT_ASSIGN_OR_RETURN(const int within, LeafNumber(shape.elements()[path[0]], path.subspan(1)));
  return shape.LeavesBefore(path[0]) + within;
}

absl::StatusOr<int> LeafNumber(const Shape& operands, int64_t operand, DimSpan path) {
  DimVector whole_path = {operand};
  whole_path.insert(whole_path.end(), path.begin(), path.end());
  return LeafNumber(operands, whole_path);
}

Shape TupleOfShapes(InstructionSpan values) {
  std::vector<Shape> shapes;
  for (const Instruction* value : values) shapes.push_back(value->shape());
  return Shape::Tuple(std::move(shapes));
}

}  // namespace hlojit
