// What differs by opcode. Each type lists its fields once, in `Fields`, under their keys in HLO
// text; parsing, printing and hashing all walk that list.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/strings/string_view.h"
#include "hlojit/hlo/literal.h"
#include "hlojit/hlo/shape.h"

namespace hlojit {

// Marks a field that text may leave out; it then keeps its default.
struct OptionalField {};
inline constexpr OptionalField kOptional;

struct NoAttrs {
  bool operator==(const NoAttrs&) const = default;
  static void Fields(auto&, auto&) {}
};

// In text the number stands where operands would.
struct ParameterAttrs {
  int64_t number = 0;
  bool operator==(const ParameterAttrs&) const = default;
  static void Fields(auto&, auto&) {}
};

// In text the literal stands where operands would.
struct ConstantAttrs {
  std::optional<Literal> value;  // Empty if the producer printed `{...}`.
  bool operator==(const ConstantAttrs&) const = default;
  static void Fields(auto&, auto&) {}
};

// broadcast: operand dimension i is result dimension dims[i].
// transpose: result dimension i is operand dimension dims[i].
// Other ops: the dimensions that they work along.
struct DimsAttrs {
  DimVector dims;
  bool operator==(const DimsAttrs&) const = default;
  static void Fields(auto& self, auto& f) { f("dimensions", self.dims, kOptional); }
};

enum class Direction : uint8_t { kEq, kNe, kLt, kLe, kGt, kGe };
enum class CompareType : uint8_t { kDefault, kFloat, kTotalOrder, kSigned, kUnsigned };
struct CompareAttrs {
  Direction direction = Direction::kEq;
  CompareType type = CompareType::kDefault;
  bool operator==(const CompareAttrs&) const = default;
  static void Fields(auto& self, auto& f) {
    f("direction", self.direction);
    f("type", self.type, kOptional);
  }
};

// Readers saturate both counts to 32 bits.
struct ReducePrecisionAttrs {
  int32_t exponent_bits = 0;
  int32_t mantissa_bits = 0;
  bool operator==(const ReducePrecisionAttrs&) const = default;
  static void Fields(auto& self, auto& f) {
    f("exponent_bits", self.exponent_bits);
    f("mantissa_bits", self.mantissa_bits);
  }
};

struct TupleIndexAttrs {
  int64_t index = 0;
  bool operator==(const TupleIndexAttrs&) const = default;
  static void Fields(auto& self, auto& f) { f("index", self.index); }
};

struct IotaAttrs {
  int64_t dim = 0;
  bool operator==(const IotaAttrs&) const = default;
  static void Fields(auto& self, auto& f) { f("iota_dimension", self.dim); }
};

struct SliceDim {
  int64_t start = 0;
  int64_t limit = 0;
  int64_t stride = 1;
  bool operator==(const SliceDim&) const = default;
};
struct SliceAttrs {
  std::vector<SliceDim> dims;
  bool operator==(const SliceAttrs&) const = default;
  static void Fields(auto& self, auto& f) { f("slice", self.dims); }
};

struct DynamicSliceAttrs {
  DimVector sizes;
  bool operator==(const DynamicSliceAttrs&) const = default;
  static void Fields(auto& self, auto& f) { f("dynamic_slice_sizes", self.sizes); }
};

struct PadDim {
  int64_t low = 0;  // A negative edge crops.
  int64_t high = 0;
  int64_t interior = 0;
  bool operator==(const PadDim&) const = default;
};
struct PadAttrs {
  std::vector<PadDim> dims;
  bool operator==(const PadAttrs&) const = default;
  static void Fields(auto& self, auto& f) { f("padding", self.dims, kOptional); }
};

// The result's dimensions are the batch ones, then the rest of lhs, then the rest of rhs.
struct DotAttrs {
  DimVector lhs_batch, lhs_contracting, rhs_batch, rhs_contracting;
  bool operator==(const DotAttrs&) const = default;
  static void Fields(auto& self, auto& f) {
    f("lhs_batch_dims", self.lhs_batch, kOptional);
    f("lhs_contracting_dims", self.lhs_contracting, kOptional);
    f("rhs_batch_dims", self.rhs_batch, kOptional);
    f("rhs_contracting_dims", self.rhs_contracting, kOptional);
  }
};

// Tap k of output o lies at o * stride + k * window_dilation - pad_low in the operand, once
// base_dilation - 1 holes have been put between the operand's elements.
struct WindowDim {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t pad_low = 0;
  int64_t pad_high = 0;
  int64_t base_dilation = 1;
  int64_t window_dilation = 1;
  bool reversed = false;
  bool operator==(const WindowDim&) const = default;
};
using Window = std::vector<WindowDim>;
struct WindowAttrs {
  Window window;
  bool operator==(const WindowAttrs&) const = default;
  static void Fields(auto& self, auto& f) { f("window", self.window, kOptional); }
};

struct ConvolutionDims {
  int64_t input_batch = 0, input_feature = 0;
  DimVector input_spatial;
  int64_t kernel_input = 0, kernel_output = 0;
  DimVector kernel_spatial;
  int64_t output_batch = 0, output_feature = 0;
  DimVector output_spatial;
  bool operator==(const ConvolutionDims&) const = default;
};
struct ConvolutionAttrs {
  Window window;
  ConvolutionDims dims;
  int64_t feature_groups = 1;
  int64_t batch_groups = 1;
  bool operator==(const ConvolutionAttrs&) const = default;
  static void Fields(auto& self, auto& f) {
    f("window", self.window, kOptional);
    f("dim_labels", self.dims);
    f("feature_group_count", self.feature_groups, kOptional);
    f("batch_group_count", self.batch_groups, kOptional);
  }
};

// How an array of index vectors places windows in an operand; gather reads those windows and
// scatter writes them.
struct IndexedWindows {
  DimVector window_dims;       // Of gather's result or scatter's updates: those within a window.
  DimVector collapsed_dims;    // Of the operand: the window is 1 wide and has no such dimension.
  DimVector index_map;         // Component i of an index vector starts operand dimension map[i].
  DimVector operand_batching;  // Operand dimensions that follow...
  DimVector indices_batching;  // ...these dimensions of the indices.
  int64_t index_vector_dim = 0;
  bool operator==(const IndexedWindows&) const = default;
};
struct GatherAttrs {
  IndexedWindows windows;
  DimVector slice_sizes;
  bool operator==(const GatherAttrs&) const = default;
  static void Fields(auto& self, auto& f) {
    f("offset_dims", self.windows.window_dims);
    f("collapsed_slice_dims", self.windows.collapsed_dims);
    f("start_index_map", self.windows.index_map);
    f("operand_batching_dims", self.windows.operand_batching, kOptional);
    f("start_indices_batching_dims", self.windows.indices_batching, kOptional);
    f("index_vector_dim", self.windows.index_vector_dim);
    f("slice_sizes", self.slice_sizes);
  }
};
struct ScatterAttrs {
  IndexedWindows windows;
  bool operator==(const ScatterAttrs&) const = default;
  static void Fields(auto& self, auto& f) {
    f("update_window_dims", self.windows.window_dims);
    f("inserted_window_dims", self.windows.collapsed_dims);
    f("scatter_dims_to_operand_dims", self.windows.index_map);
    f("input_batching_dims", self.windows.operand_batching, kOptional);
    f("scatter_indices_batching_dims", self.windows.indices_batching, kOptional);
    f("index_vector_dim", self.windows.index_vector_dim);
  }
};

struct SortAttrs {
  DimVector dims;          // Exactly one.
  bool is_stable = false;  // Kept for other compilers: here every sort is stable.
  bool operator==(const SortAttrs&) const = default;
  static void Fields(auto& self, auto& f) {
    f("dimensions", self.dims);
    f("is_stable", self.is_stable, kOptional);
  }
};

struct TopKAttrs {
  int64_t k = 0;
  bool largest = true;
  bool operator==(const TopKAttrs&) const = default;
  static void Fields(auto& self, auto& f) {
    f("k", self.k);
    f("largest", self.largest, kOptional);
  }
};

struct ScanAttrs {
  DimVector dims;  // Exactly one.
  int64_t num_carries = 0;
  bool is_reverse = false;
  bool operator==(const ScanAttrs&) const = default;
  static void Fields(auto& self, auto& f) {
    f("dimensions", self.dims);
    f("num_carries", self.num_carries);
    f("is_reverse", self.is_reverse, kOptional);
  }
};

enum class FftType : uint8_t { kFft, kIfft, kRfft, kIrfft };
struct FftAttrs {
  FftType type = FftType::kFft;
  DimVector lengths;
  bool operator==(const FftAttrs&) const = default;
  static void Fields(auto& self, auto& f) {
    f("fft_type", self.type);
    f("fft_length", self.lengths);
  }
};

struct BatchNormAttrs {
  float epsilon = 0;
  int64_t feature_dim = 0;
  bool operator==(const BatchNormAttrs&) const = default;
  static void Fields(auto& self, auto& f) {
    f("epsilon", self.epsilon);
    f("feature_index", self.feature_dim);
  }
};

struct CholeskyAttrs {
  bool lower = false;
  bool operator==(const CholeskyAttrs&) const = default;
  static void Fields(auto& self, auto& f) { f("lower", self.lower, kOptional); }
};

enum class TransposeA : uint8_t { kNo = 1, kTranspose, kAdjoint };
struct TriangularSolveAttrs {
  bool left_side = false;
  bool lower = false;
  bool unit_diagonal = false;
  TransposeA transpose_a = TransposeA::kNo;
  bool operator==(const TriangularSolveAttrs&) const = default;
  static void Fields(auto& self, auto& f) {
    f("left_side", self.left_side, kOptional);
    f("lower", self.lower, kOptional);
    f("unit_diagonal", self.unit_diagonal, kOptional);
    f("transpose_a", self.transpose_a, kOptional);
  }
};

enum class RngAlgorithm : uint8_t { kDefault, kThreefry, kPhilox };
struct RngBitsAttrs {
  RngAlgorithm algorithm = RngAlgorithm::kDefault;
  bool operator==(const RngBitsAttrs&) const = default;
  static void Fields(auto& self, auto& f) { f("algorithm", self.algorithm); }
};

enum class Distribution : uint8_t { kUniform = 1, kNormal };
struct RngAttrs {
  Distribution distribution = Distribution::kUniform;
  bool operator==(const RngAttrs&) const = default;
  static void Fields(auto& self, auto& f) { f("distribution", self.distribution); }
};

struct RngStateAttrs {
  int64_t delta = 0;
  bool operator==(const RngStateAttrs&) const = default;
  static void Fields(auto& self, auto& f) { f("delta", self.delta); }
};

// Changes no value: a fusion of any kind means the same as a call.
enum class FusionKind : uint8_t { kLoop, kInput, kOutput, kCustom };
struct FusionAttrs {
  FusionKind kind = FusionKind::kLoop;
  // From the `fuse` pass, for `--emit plan`: why each result goes to memory. No file keeps these.
  std::vector<absl::string_view> why_stored;
  bool operator==(const FusionAttrs& other) const { return kind == other.kind; }
  static void Fields(auto& self, auto& f) { f("kind", self.kind); }
};

enum class PaddingType : uint8_t { kExplicit, kValid, kSame };
// A result that starts out in an operand's memory. A path picks a member of each tuple on the way
// to an array, and so is empty for a value that is an array itself.
struct Alias {
  DimVector result_path;
  int64_t operand = 0;  // Of a module, a parameter.
  DimVector operand_path;
  bool must_alias = false;  // Kept for other compilers, and only by a module.
  bool operator==(const Alias&) const = default;
};

// How XLA would call the target. Kept for other compilers.
enum class ApiVersion : uint8_t {
  kUnspecified,
  kOriginal,
  kStatusReturning,
  kStatusReturningUnified,
  kTypedFfi,
};

struct CustomCallAttrs {
  std::string target;
  // The target's options, unquoted. Instruction::call_options has them as values.
  std::string backend_config;
  bool has_side_effect = false;
  // For the targets that stand for a convolution, or for another op with a window.
  ConvolutionAttrs windows = {};
  PaddingType padding = PaddingType::kExplicit;
  std::vector<Alias> aliases;  // These results start as a copy of their operand.
  // If set, each operand's shape with the layout in which the target expects it.
  std::optional<std::vector<Shape>> operand_layouts;
  ApiVersion api_version = ApiVersion::kOriginal;
  bool operator==(const CustomCallAttrs&) const;
  static void Fields(auto& self, auto& f) {
    f("custom_call_target", self.target);
    f("backend_config", self.backend_config, kOptional);
    f("custom_call_has_side_effect", self.has_side_effect, kOptional);
    f("window", self.windows.window, kOptional);
    f("dim_labels", self.windows.dims, kOptional);
    f("feature_group_count", self.windows.feature_groups, kOptional);
    f("batch_group_count", self.windows.batch_groups, kOptional);
    f("padding_type", self.padding, kOptional);
    f("output_to_operand_aliasing", self.aliases, kOptional);
    f("operand_layout_constraints", self.operand_layouts, kOptional);
    f("api_version", self.api_version, kOptional);
  }
};

// Readers list the groups in full, however they were spelt. No groups means one of all devices.
struct CollectiveAttrs {
  std::vector<DimVector> replica_groups;
  std::vector<DimVector> source_target_pairs;
  DimVector dims;
  int64_t channel_id = 0;
  bool use_global_device_ids = false;
  bool operator==(const CollectiveAttrs&) const = default;
  static void Fields(auto& self, auto& f) {
    f("channel_id", self.channel_id, kOptional);
    f("replica_groups", self.replica_groups, kOptional);
    f("source_target_pairs", self.source_target_pairs, kOptional);
    f("dimensions", self.dims, kOptional);
    f("use_global_device_ids", self.use_global_device_ids, kOptional);
  }
};

using Attrs = std::variant<NoAttrs, ParameterAttrs, ConstantAttrs, DimsAttrs, CompareAttrs,
                           ReducePrecisionAttrs, TupleIndexAttrs, IotaAttrs, SliceAttrs,
                           DynamicSliceAttrs, PadAttrs, DotAttrs, WindowAttrs, ConvolutionAttrs,
                           GatherAttrs, ScatterAttrs, SortAttrs, TopKAttrs, ScanAttrs, FftAttrs,
                           BatchNormAttrs, CholeskyAttrs, TriangularSolveAttrs, RngBitsAttrs,
                           RngAttrs, RngStateAttrs, FusionAttrs, CustomCallAttrs, CollectiveAttrs>;

// Appends bytes that are the same for two values of one type exactly when those are equal.
void AppendKey(const Attrs& attrs, std::string& key);

}  // namespace hlojit
