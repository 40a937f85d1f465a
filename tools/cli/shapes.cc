#include "hlojit/tools/cli/shapes.h"

#include <algorithm>
#include <optional>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "hlojit/hlo/stablehlo/types.h"
#include "hlojit/hlo/status.h"
#include "hlojit/tools/tensors/arguments.h"
#include "hlojit/tools/tensors/parameters.h"

namespace hlojit::cli {
namespace {

// After the name, if there is one.
std::optional<DimVector> DimsIn(absl::string_view flag) {
  DimVector dims;
  for (const absl::string_view size :
       absl::StrSplit(flag.substr(flag.rfind('=') + 1), absl::ByAnyChar("x,"))) {
    if (!absl::SimpleAtoi(size, &dims.emplace_back()) || dims.back() < 0) return std::nullopt;
  }
  return dims;
}

bool IsOpen(const ParameterArray& array) { return stablehlo::HasUnknownSize(array.shape); }

// Those with a name first, so that the others can fill what is left, in order.
absl::Status ApplyFlags(const std::vector<std::string>& given,
                        std::vector<ParameterArray>& arrays) {
  const auto has_name = [](const std::string& flag) { return flag.find('=') != flag.npos; };
  std::vector<std::string> flags;
  std::ranges::copy_if(given, std::back_inserter(flags), has_name);
  std::ranges::remove_copy_if(given, std::back_inserter(flags), has_name);
  const absl::flat_hash_map<std::string, int> index = IndexByName(arrays);
  for (const std::string& flag : flags) {
    auto array = std::ranges::find_if(
        arrays, [](const ParameterArray& a) { return IsOpen(a) && !IsDropped(a); });
    if (array == arrays.end()) array = std::ranges::find_if(arrays, IsOpen);
    if (has_name(flag)) {
      const auto found = index.find(flag.substr(0, flag.rfind('=')));
      array = found != index.end() ? arrays.begin() + found->second : arrays.end();
    }
    if (array == arrays.end()) {
      return InvalidArgument("--shape ", flag,
                             has_name(flag) ? " names no parameter" : " has no `?` left to fill",
                             ParametersNote(arrays));
    }
    const Shape shape = array->shape.WithDims(*DimsIn(flag));
    if (!IsOpen(*array) && shape != array->shape) {
      return InvalidArgument("--shape ", flag, ": ", array->Describe(), " is already ",
                             array->shape.ToString());
    }
    array->shape = shape;
  }
  for (ParameterArray& array : arrays) {
    if (IsDropped(array)) array.shape = stablehlo::AtItsSmallest(array.shape);
    if (!IsOpen(array)) continue;
    return array.parameter->Locate(InvalidArgument(
        array.Describe(), " is ", array.shape.ToString(), ", and nothing gives its sizes\n",
        "note: give the shape of each parameter that has a `?`, as in --shape 8x4 or --shape "
        "NAME=8x4"));
  }
  return absl::OkStatus();
}

}  // namespace

bool IsShapeFlag(const std::string& text) { return DimsIn(text).has_value(); }

absl::StatusOr<std::vector<Shape>> ArgumentShapes(const Options& options, const StableHlo& module) {
  std::vector<Shape> shapes = module.argument_shapes();
  if (options.shapes.empty() && !options.inputs.empty() && module.is_polymorphic()) {
    HLOJIT_ASSIGN_OR_RETURN(BoundArguments bound, BindArguments(module.signature(), options.inputs,
                                                                {0, options.devices}));
    return Literal::Tuple(std::move(bound.values)).shape().Leaves();
  }
  std::vector<ParameterArray> arrays = ParameterArrays(module.signature());
  HLOJIT_RETURN_IF_ERROR(ApplyFlags(options.shapes, arrays));
  auto array = arrays.begin();
  for (Shape& shape : shapes) {
    if (shape.is_array()) shape = array++->shape;
  }
  return shapes;
}

}  // namespace hlojit::cli
