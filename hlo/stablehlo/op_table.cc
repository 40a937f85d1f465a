#include "hlojit/hlo/stablehlo/op_table.h"

#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "hlojit/hlo/stablehlo/ops/ops.h"
#include "hlojit/hlo/suggest.h"
#include "hlojit/hlo/text/scanner.h"

namespace hlojit::stablehlo {
namespace {

using enum Opcode;

#define HLOJIT_CONVOLUTION_ATTRIBUTES(padding)                                               \
  "batch_group_count feature_group_count input_batch_dimension input_feature_dimension "     \
  "input_spatial_dimensions kernel_input_feature_dimension kernel_output_feature_dimension " \
  "kernel_spatial_dimensions lhs_dilation:lhs_dilate output_batch_dimension "                \
  "output_feature_dimension output_spatial_dimensions " padding                              \
  "precision_config rhs_dilation:rhs_dilate window_reversal:reverse window_strides:stride"

// clang-format off
constexpr OpRow kRows[] = {
    // Structure.
    {"builtin.module", 0, nullptr, "sym_name sym_visibility"},
    {"func", 0, nullptr, "arg_attrs function_type res_attrs sym_name sym_visibility"},
    {"return", kAnyValues, nullptr, ""},
    {"call", kAnyValues, nullptr, "callee:0"},
    {"composite", kAnyValues, nullptr, "composite_attributes decomposition name:0 version", 2},
    {"case", 1, Conditional, ""},
    {"if", 1, Conditional, ""},
    {"while", kAnyValues, While, ""},
    {"async_start", kAnyValues, AsyncStart, ""},
    {"async_done", kAnyValues, AsyncDone, ""},
    {"tuple", kAnyValues, Plain<kTuple>, ""},
    {"get_tuple_element", kAnyValues, GetTupleElement, "index"},
    {"optimization_barrier", kAnyValues, OptimizationBarrier, ""},
    {"after_all", kAnyValues, Plain<kAfterAll>, ""},
    {"create_token", kAnyValues, Plain<kAfterAll>, ""},
    {"constant", 0, Constant, "value:0"},
    {"arith.constant", 0, Constant, "value:0"},
    {"custom_call", kAnyValues, CustomCall, "api_version backend_config call_target_name:0 called_computations has_side_effect operand_layouts output_operand_aliases result_layouts"},

    // Elementwise.
    {"abs", 1, Plain<kAbs>, ""},
    {"add", 2, Plain<kAdd>, ""},
    {"and", 2, Plain<kAnd>, ""},
    {"atan2", 2, Plain<kAtan2>, ""},
    {"bitcast_convert", 1, BitcastConvert, ""},
    {"cbrt", 1, Plain<kCbrt>, "result_accuracy*", 2},
    {"ceil", 1, Plain<kCeil>, ""},
    {"clamp", 3, Plain<kClamp>, ""},
    {"compare", 2, Compare, "compare_type:1 comparison_direction:0"},
    {"complex", 2, Plain<kComplex>, ""},
    {"convert", 1, Convert, ""},
    {"cosine", 1, Plain<kCos>, "result_accuracy*", 2},
    {"count_leading_zeros", 1, Plain<kCountLeadingZeros>, ""},
    {"divide", 2, Plain<kDivide>, ""},
    {"exponential", 1, Plain<kExp>, "result_accuracy*", 2},
    {"exponential_minus_one", 1, Plain<kExpm1>, "result_accuracy*", 2},
    {"floor", 1, Plain<kFloor>, ""},
    {"imag", 1, Plain<kImag>, ""},
    {"is_finite", 1, Plain<kIsFinite>, ""},
    {"log", 1, Plain<kLog>, "result_accuracy*", 2},
    {"log_plus_one", 1, Plain<kLog1p>, "result_accuracy*", 2},
    {"logistic", 1, Plain<kLogistic>, "result_accuracy*", 2},
    {"maximum", 2, Plain<kMaximum>, ""},
    {"minimum", 2, Plain<kMinimum>, ""},
    {"multiply", 2, Plain<kMultiply>, ""},
    {"negate", 1, Plain<kNegate>, ""},
    {"not", 1, Plain<kNot>, ""},
    {"or", 2, Plain<kOr>, ""},
    {"popcnt", 1, Plain<kPopcnt>, ""},
    {"power", 2, Plain<kPower>, ""},
    {"real", 1, Plain<kReal>, ""},
    {"reduce_precision", 1, ReducePrecision, "exponent_bits mantissa_bits"},
    {"remainder", 2, Plain<kRemainder>, ""},
    {"round_nearest_afz", 1, Plain<kRoundNearestAfz>, ""},
    {"round_nearest_even", 1, Plain<kRoundNearestEven>, ""},
    {"rsqrt", 1, Plain<kRsqrt>, "result_accuracy*", 2},
    {"select", 3, Plain<kSelect>, ""},
    {"shift_left", 2, Plain<kShiftLeft>, ""},
    {"shift_right_arithmetic", 2, Plain<kShiftRightArithmetic>, ""},
    {"shift_right_logical", 2, Plain<kShiftRightLogical>, ""},
    {"sign", 1, Plain<kSign>, ""},
    {"sine", 1, Plain<kSin>, "result_accuracy*", 2},
    {"sqrt", 1, Plain<kSqrt>, "result_accuracy*", 2},
    {"subtract", 2, Plain<kSubtract>, ""},
    {"tan", 1, Plain<kTan>, "result_accuracy*", 2},
    {"tanh", 1, Plain<kTanh>, "result_accuracy*", 2},
    {"xor", 2, Plain<kXor>, ""},

    // Data movement. A dynamic op has operands where its static twin has attributes or a type.
    {"broadcast", 1, Broadcast, "broadcast_sizes:sizes"},
    {"broadcast_in_dim", 1, BroadcastInDim, "broadcast_dimensions:dims"},
    {"dynamic_broadcast_in_dim", 2, BroadcastInDim, "broadcast_dimensions:dims known_expanding_dimensions known_nonexpanding_dimensions"},
    {"concatenate", kAnyArrays, Concatenate, "dimension:dim"},
    {"dynamic_slice", kAnyArrays, DynamicSlice, "slice_sizes:sizes"},
    {"dynamic_update_slice", kAnyArrays, Plain<kDynamicUpdateSlice>, ""},
    {"gather", 2, Gather, "collapsed_slice_dims index_vector_dim indices_are_sorted offset_dims operand_batching_dims* slice_sizes start_index_map start_indices_batching_dims*", 2},
    {"dynamic_gather", 3, Gather, "collapsed_slice_dims index_vector_dim indices_are_sorted offset_dims operand_batching_dims* start_index_map start_indices_batching_dims*", 2},
    {"iota", 0, Iota, "iota_dimension:dim"},
    {"dynamic_iota", 1, Iota, "iota_dimension:dim"},
    {"pad", 2, Pad, "edge_padding_high:high edge_padding_low:low interior_padding:interior"},
    {"dynamic_pad", 5, Pad, ""},
    {"reshape", 1, Reshape, ""},
    {"dynamic_reshape", 2, Reshape, ""},
    {"reverse", 1, Reverse, "dimensions:dims"},
    {"slice", 1, Slice, "limit_indices start_indices strides"},
    {"real_dynamic_slice", 4, RealDynamicSlice, ""},
    {"torch_index_select", 2, TorchIndexSelect, "batch_dims dim"},
    {"transpose", 1, Transpose, "permutation:dims"},
    {"get_dimension_size", 1, GetDimensionSize, "dimension:dim"},
    {"set_dimension_size", 2, SetDimensionSize, "dimension:dim"},

    // Ops that apply a region to elements.
    {"map", kAnyArrays, Map, "dimensions"},
    {"reduce", kAnyArrays, Reduce, "dimensions"},
    {"reduce_window", kAnyArrays, ReduceWindow, "base_dilations padding window_dilations window_dimensions window_strides"},
    {"scatter", kAnyArrays, Scatter, "index_vector_dim indices_are_sorted input_batching_dims* inserted_window_dims scatter_dims_to_operand_dims scatter_indices_batching_dims* unique_indices update_window_dims", 2},
    {"select_and_scatter", 3, SelectAndScatter, "padding window_dimensions window_strides"},
    {"sort", kAnyArrays, Sort, "dimension is_stable"},

    // Products, and ops that stand for a whole algorithm.
    {"convolution", 2, Convolution, HLOJIT_CONVOLUTION_ATTRIBUTES("padding:pad ")},
    {"dynamic_conv", 3, Convolution, HLOJIT_CONVOLUTION_ATTRIBUTES(""), 2},
    {"dot", 2, Dot, "precision_config:precision"},
    {"dot_general", 2, DotGeneral, "accumulation_type*:algorithm allow_imprecise_accumulation* lhs_batching_dimensions lhs_component_count* lhs_contracting_dimensions lhs_precision_type* num_primitive_operations* precision_config:precision rhs_batching_dimensions rhs_component_count* rhs_contracting_dimensions rhs_precision_type*", 2},
    {"einsum", 2, Einsum, "einsum_config:config"},
    {"unary_einsum", 1, Einsum, "einsum_config:config"},
    {"batch_norm_grad", 5, BatchNorm<kBatchNormGrad>, "epsilon feature_index"},
    {"batch_norm_inference", 5, BatchNorm<kBatchNormInference>, "epsilon feature_index"},
    {"batch_norm_training", 3, BatchNorm<kBatchNormTraining>, "epsilon feature_index"},
    {"cholesky", 1, Cholesky, "lower"},
    {"fft", 1, Fft, "fft_length:length fft_type:type"},
    {"rng", 3, Rng, "rng_distribution:distribution"},
    {"rng_bit_generator", 1, RngBitGenerator, "rng_algorithm:algorithm"},
    {"triangular_solve", 2, TriangularSolve, "left_side lower transpose_a unit_diagonal"},

    // Between devices.
    {"all_gather", kAnyArrays, AllGather, "all_gather_dim channel_id replica_groups use_global_device_ids", 2},
    {"all_reduce", kAnyArrays, AllReduce, "channel_id replica_groups use_global_device_ids", 2},
    {"all_to_all", kAnyArrays, AllToAll, "channel_id concat_dimension replica_groups split_count split_dimension", 2},
    {"collective_broadcast", 1, CollectiveBroadcast, "channel_id replica_groups"},
    {"collective_permute", 1, CollectivePermute, "channel_id source_target_pairs"},
    {"reduce_scatter", 1, ReduceScatter, "channel_id replica_groups scatter_dimension use_global_device_ids"},
    {"sdy.manual_computation", kAnyValues, ManualComputation, "in_shardings manual_axes out_shardings"},
    {"partition_id", 0, Plain<kPartitionId>, ""},
    {"replica_id", 0, Plain<kReplicaId>, ""},

    // Casts that change no value, and hints for a partitioner.
    {"builtin.unrealized_conversion_cast", kAnyValues, Identity, ""},
    {"tensor.cast", 1, Identity, ""},
    {"sdy.mesh", 0, Ignored, "mesh sym_name"},
    {"sdy.propagation_barrier", kAnyValues, Identity, "allowed_direction"},
    {"sdy.reshard", kAnyValues, Identity, "sharding"},
    {"sdy.sharding_constraint", kAnyValues, Identity, "sharding"},
    {"sdy.sharding_group", 1, Ignored, "group_id"},

    // chlo, which text has where bytecode has composites or expansions.
    {"chlo.acos", 1, Plain<kAcos>, ""},
    {"chlo.acosh", 1, Plain<kAcosh>, ""},
    {"chlo.asin", 1, Plain<kAsin>, ""},
    {"chlo.asinh", 1, Plain<kAsinh>, ""},
    {"chlo.atan", 1, Plain<kAtan>, ""},
    {"chlo.atanh", 1, Plain<kAtanh>, ""},
    {"chlo.cosh", 1, Plain<kCosh>, ""},
    {"chlo.erf", 1, Plain<kErf>, ""},
    {"chlo.mulhi", 2, Plain<kMulhi>, ""},
    {"chlo.sinh", 1, Plain<kSinh>, ""},
    {"chlo.tan", 1, Plain<kTan>, ""},
    {"chlo.bessel_i1e", 1, BesselI1e, ""},
    {"chlo.digamma", 1, Digamma, ""},
    {"chlo.erf_inv", 1, ErfInv, ""},
    {"chlo.erfc", 1, Erfc, ""},
    {"chlo.lgamma", 1, Lgamma, ""},
    {"chlo.next_after", 2, NextAfter, ""},
    {"chlo.polygamma", 2, Polygamma, ""},
    {"chlo.zeta", 2, Zeta, ""},
    {"chlo.conj", 1, Conjugate, ""},
    {"chlo.square", 1, Square, ""},
    {"chlo.is_inf", 1, IsInfinity<0>, ""},
    {"chlo.is_neg_inf", 1, IsInfinity<-1>, ""},
    {"chlo.is_pos_inf", 1, IsInfinity<1>, ""},
    {"chlo.constant", 0, Constant, "value:0"},
    {"chlo.constant_like", 1, ConstantLike, "value"},
    {"chlo.ragged_dot", 3, RaggedDot, "lhs_batching_dimensions lhs_contracting_dimensions lhs_ragged_dimensions rhs_batching_dimensions rhs_contracting_dimensions rhs_group_dimensions"},
    {"chlo.scan", kAnyArrays, Scan, "dimension"},
    {"chlo.top_k", 1, TopK, "is_stable k"},
    {"chlo.broadcast_add", 2, Broadcasting<Plain<kAdd>>, ""},
    {"chlo.broadcast_and", 2, Broadcasting<Plain<kAnd>>, ""},
    {"chlo.broadcast_atan2", 2, Broadcasting<Plain<kAtan2>>, ""},
    {"chlo.broadcast_compare", 2, Broadcasting<Compare>, ""},
    {"chlo.broadcast_complex", 2, Broadcasting<Plain<kComplex>>, ""},
    {"chlo.broadcast_divide", 2, Broadcasting<Plain<kDivide>>, ""},
    {"chlo.broadcast_maximum", 2, Broadcasting<Plain<kMaximum>>, ""},
    {"chlo.broadcast_minimum", 2, Broadcasting<Plain<kMinimum>>, ""},
    {"chlo.broadcast_multiply", 2, Broadcasting<Plain<kMultiply>>, ""},
    {"chlo.broadcast_next_after", 2, Broadcasting<NextAfter>, ""},
    {"chlo.broadcast_or", 2, Broadcasting<Plain<kOr>>, ""},
    {"chlo.broadcast_polygamma", 2, Broadcasting<Polygamma>, ""},
    {"chlo.broadcast_power", 2, Broadcasting<Plain<kPower>>, ""},
    {"chlo.broadcast_remainder", 2, Broadcasting<Plain<kRemainder>>, ""},
    {"chlo.broadcast_select", 3, Broadcasting<Plain<kSelect>>, ""},
    {"chlo.broadcast_shift_left", 2, Broadcasting<Plain<kShiftLeft>>, ""},
    {"chlo.broadcast_shift_right_arithmetic", 2, Broadcasting<Plain<kShiftRightArithmetic>>, ""},
    {"chlo.broadcast_shift_right_logical", 2, Broadcasting<Plain<kShiftRightLogical>>, ""},
    {"chlo.broadcast_subtract", 2, Broadcasting<Plain<kSubtract>>, ""},
    {"chlo.broadcast_xor", 2, Broadcasting<Plain<kXor>>, ""},
    {"chlo.broadcast_zeta", 2, Broadcasting<Zeta>, ""},

    // XLA's own ops, which its exporters leave among the others or wrap in a custom call.
    {"mhlo.copy", kAnyValues, Identity, ""},
    {"mhlo.erf", 1, Plain<kErf>, ""},
    {"mhlo.tan", 1, Plain<kTan>, ""},
    {"mhlo.topk", 1, TopK, "k largest"},
};
// clang-format on

struct SplitName {
  absl::string_view row;
  int version = 1;
};

SplitName Split(absl::string_view name) {
  if (absl::ConsumePrefix(&name, "vhlo.")) {
    const size_t suffix = name.rfind("_v");
    int version = 0;
    const bool has_version =
        suffix != name.npos && absl::SimpleAtoi(name.substr(suffix + 2), &version);
    // Or "vhlo.chlo.erf_v1" would pass for an op.
    return {has_version && name.find('.') == name.npos ? name.substr(0, suffix) : "", version};
  }
  if (name == "sdy.return") return {"return"};
  if (!absl::ConsumePrefix(&name, "stablehlo.")) absl::ConsumePrefix(&name, "func.");
  return {name};
}

const OpRow* RowNamed(absl::string_view name) {
  static const auto* const kByName = [] {
    auto* rows = new absl::flat_hash_map<absl::string_view, const OpRow*>;
    for (const OpRow& row : kRows) rows->emplace(row.name, &row);
    return rows;
  }();
  const auto found = kByName->find(name);
  return found != kByName->end() ? found->second : nullptr;
}

// Calls `visit` with each attribute's name, its key in pretty text, and its first version.
template <typename F>
void ForEachAttribute(const OpRow& row, const F& visit) {
  for (absl::string_view entry : absl::StrSplit(row.attributes, ' ', absl::SkipEmpty())) {
    auto [name, key] = std::pair<absl::string_view, absl::string_view>(absl::StrSplit(entry, ':'));
    const int version = absl::ConsumeSuffix(&name, "*") ? 2 : 1;
    visit(name, key, version);
  }
}

}  // namespace

const OpRow* FindOp(absl::string_view name) {
  const SplitName split = Split(name);
  const OpRow* row = RowNamed(split.row);
  return row != nullptr && split.version >= 1 && split.version <= row->newest_version ? row
                                                                                      : nullptr;
}

absl::Status UnknownOp(absl::string_view name) {
  const SplitName split = Split(name);
  std::string note;
  if (absl::StartsWith(name, "vhlo.")) {
    note = "\nnote: hlojit reads the ops of StableHLO 1.0 to 1.17";
    if (const OpRow* row = RowNamed(split.row)) {
      absl::StrAppend(&note, ", where ", row->name, " goes up to version ", row->newest_version);
    }
  } else {
    std::vector<absl::string_view> known;
    for (const OpRow& row : kRows) known.push_back(row.name);
    note = DidYouMean(split.row, known);
  }
  return Unimplemented("the op ", text::Quoted(name), " is not supported", note);
}

std::vector<absl::string_view> PropertyNames(absl::string_view name, const OpRow& row) {
  std::vector<absl::string_view> names;
  ForEachAttribute(row, [&](absl::string_view attribute, absl::string_view, int version) {
    if (version <= Split(name).version) names.push_back(attribute);
  });
  return names;
}

absl::string_view AttributeSpelled(const OpRow& row, absl::string_view key) {
  absl::string_view found;
  ForEachAttribute(row, [&](absl::string_view attribute, absl::string_view pretty, int) {
    if (!key.empty() && (key == attribute || key == pretty)) found = attribute;
  });
  return found;
}

}  // namespace hlojit::stablehlo
