#include <algorithm>
#include <string>
#include <type_traits>

#include "absl/strings/str_join.h"
#include "hlo.pb.h"
#include "hlojit/hlo/proto/values.h"
#include "hlojit/hlo/status.h"
#include "hlojit/hlo/text/attr_syntax.h"

namespace hlojit::proto {
namespace {

// Copies between `value` and the field `name` of `message`, in the direction of the Copier.
#define HLOJIT_COPY(message, name, value) \
  Copy((value), (message).name(), [&](const auto& v) { (message).set_##name(v); })

template <typename List>
std::string Commas(const List& list) {
  return absl::StrJoin(list, ",");
}

// The compact forms of replica groups are spelt as text, so that one reader expands them.
std::string GroupsText(const IotaGroups& iota) {
  return absl::StrCat("[", iota.count(), ",", iota.size(), "]<=[", Commas(iota.dims()), "]",
                      iota.order().empty() ? "" : "T(" + Commas(iota.order()) + ")");
}

std::string GroupsText(const MeshGroups& groups) {
  const MeshGroups::Mesh& mesh = groups.mesh();
  std::vector<std::string> axes, chosen;
  for (const MeshGroups::Axis& axis : mesh.axes()) {
    axes.push_back(absl::StrCat("'", axes.size(), "'=", axis.size()));
  }
  for (const MeshGroups::GroupAxis& axis : groups.axes()) {
    const std::string part =
        absl::StrCat(":(", axis.part().leading_factor(), ")", axis.part().size());
    chosen.push_back(absl::StrCat("'", axis.index(), "'", axis.has_part() ? part : ""));
  }
  std::string devices = Commas(mesh.devices());
  if (devices.empty() && !mesh.iota().order().empty()) {
    devices =
        absl::StrCat("[", Commas(mesh.iota().dims()), "]T(", Commas(mesh.iota().order()), ")");
  }
  return absl::StrCat("mesh[", Commas(axes), "]",
                      devices.empty() ? "" : ", device_ids=(" + devices + ")", " {", Commas(chosen),
                      "}");
}

absl::Status UnknownField() {
  return Unimplemented("an attribute has a field that this release does not know\n",
                       "note: try the module as text, where the error names the attribute");
}

constexpr int kMayAlias = 1;
constexpr int kMustAlias = 2;

hlojit::Alias ReadAlias(const Alias& m) {
  return {{m.result_path().begin(), m.result_path().end()},
          m.operand(),
          {m.operand_path().begin(), m.operand_path().end()},
          m.kind() == kMustAlias};
}

// All but the kind, which only a module's aliases have.
void WriteAlias(const hlojit::Alias& alias, Alias& m) {
  m.mutable_result_path()->Assign(alias.result_path.begin(), alias.result_path.end());
  m.set_operand(alias.operand);
  m.mutable_operand_path()->Assign(alias.operand_path.begin(), alias.operand_path.end());
}

// Pairs each attribute with its field once, for both directions.
class Copier {
 public:
  enum Direction : uint8_t { kRead, kWrite };
  Copier(Direction direction, Instruction& message) : writing_(direction == kWrite), m_(message) {}

  const absl::Status& status() const { return status_; }

  void operator()(NoAttrs&) {}
  void operator()(ConstantAttrs&) {}
  void operator()(ParameterAttrs& a) { HLOJIT_COPY(m_, parameter_number, a.number); }
  void operator()(DimsAttrs& a) { List(a.dims, m_.mutable_dimensions()); }
  void operator()(TupleIndexAttrs& a) { HLOJIT_COPY(m_, tuple_index, a.index); }
  void operator()(SliceAttrs& a) { Messages(a.dims, m_.mutable_slice()); }
  void operator()(DynamicSliceAttrs& a) { List(a.sizes, m_.mutable_dynamic_slice_sizes()); }
  void operator()(PadAttrs& a) { Messages(a.dims, m_.mutable_padding()->mutable_dims()); }
  void operator()(WindowAttrs& a) { Messages(a.window, m_.mutable_window()->mutable_dims()); }
  void operator()(ScatterAttrs& a) { Message(a.windows, *m_.mutable_scatter()); }
  void operator()(CholeskyAttrs& a) { HLOJIT_COPY(*m_.mutable_cholesky(), lower, a.lower); }
  void operator()(RngBitsAttrs& a) { HLOJIT_COPY(m_, rng_algorithm, a.algorithm); }
  void operator()(RngAttrs& a) { HLOJIT_COPY(m_, distribution, a.distribution); }
  void operator()(RngStateAttrs& a) { HLOJIT_COPY(m_, delta, a.delta); }
  void operator()(FusionAttrs& a) { HLOJIT_COPY(m_, fusion_kind, a.kind); }

  void operator()(CompareAttrs& a) {
    HLOJIT_COPY(m_, comparison_direction, a.direction);
    HLOJIT_COPY(m_, comparison_type, a.type);
  }

  void operator()(ReducePrecisionAttrs& a) {
    HLOJIT_COPY(m_, exponent_bits, a.exponent_bits);
    HLOJIT_COPY(m_, mantissa_bits, a.mantissa_bits);
  }

  void operator()(IotaAttrs& a) {
    DimVector dims = {a.dim};
    List(dims, m_.mutable_dimensions());
    if (dims.size() > 1) status_ = InvalidArgument("iota counts along one dimension");
    if (!dims.empty()) a.dim = dims[0];
  }

  void operator()(DotAttrs& a) {
    DotDims& dot = *m_.mutable_dot();
    List(a.lhs_batch, dot.mutable_lhs_batch());
    List(a.lhs_contracting, dot.mutable_lhs_contracting());
    List(a.rhs_batch, dot.mutable_rhs_batch());
    List(a.rhs_contracting, dot.mutable_rhs_contracting());
  }

  void operator()(ConvolutionAttrs& a) {
    Messages(a.window, m_.mutable_window()->mutable_dims());
    Labels(a);
    if (!m_.sparsity_config().empty()) {
      status_ = Unimplemented("a sparse convolution is not supported");
    }
  }

  void operator()(GatherAttrs& a) {
    Message(a.windows, *m_.mutable_gather());
    List(a.slice_sizes, m_.mutable_gather_slice_sizes());
  }

  void operator()(SortAttrs& a) {
    List(a.dims, m_.mutable_dimensions());
    HLOJIT_COPY(m_, is_stable, a.is_stable);
  }

  void operator()(TopKAttrs& a) {
    HLOJIT_COPY(m_, k, a.k);
    HLOJIT_COPY(m_, largest, a.largest);
  }

  void operator()(ScanAttrs& a) {
    List(a.dims, m_.mutable_dimensions());
    HLOJIT_COPY(m_, num_carries, a.num_carries);
    HLOJIT_COPY(m_, is_reverse, a.is_reverse);
  }

  void operator()(FftAttrs& a) {
    HLOJIT_COPY(m_, fft_type, a.type);
    List(a.lengths, m_.mutable_fft_length());
  }

  void operator()(BatchNormAttrs& a) {
    HLOJIT_COPY(m_, epsilon, a.epsilon);
    HLOJIT_COPY(m_, feature_index, a.feature_dim);
  }

  void operator()(TriangularSolveAttrs& a) {
    TriangularSolve& solve = *m_.mutable_triangular_solve();
    HLOJIT_COPY(solve, left_side, a.left_side);
    HLOJIT_COPY(solve, lower, a.lower);
    HLOJIT_COPY(solve, unit_diagonal, a.unit_diagonal);
    if (writing_ || solve.transpose_a() != 0) HLOJIT_COPY(solve, transpose_a, a.transpose_a);
  }

  void operator()(CustomCallAttrs& a) {
    HLOJIT_COPY(m_, custom_call_target, a.target);
    HLOJIT_COPY(m_, backend_config, a.backend_config);
    HLOJIT_COPY(m_, custom_call_has_side_effect, a.has_side_effect);
    HLOJIT_COPY(m_, padding_type, a.padding);
    if (!writing_ || !a.windows.window.empty()) {
      Messages(a.windows.window, m_.mutable_window()->mutable_dims());
    }
    if (writing_ ? a.windows.dims != hlojit::ConvolutionDims() : m_.has_convolution()) {
      Labels(a.windows);
    }
    Messages(a.aliases, m_.mutable_aliases());
    if (writing_ ? a.operand_layouts.has_value() : m_.constrain_layout()) {
      m_.set_constrain_layout(true);
      if (!writing_) a.operand_layouts.emplace();
      Messages(*a.operand_layouts, m_.mutable_operand_layout_constraints());
    }
    if (writing_ || m_.custom_call_api_version() != 0) {
      HLOJIT_COPY(m_, custom_call_api_version, a.api_version);
    }
  }

  void operator()(CollectiveAttrs& a) {
    HLOJIT_COPY(m_, channel_id, a.channel_id);
    HLOJIT_COPY(m_, use_global_device_ids, a.use_global_device_ids);
    List(a.dims, m_.mutable_dimensions());
    Messages(a.source_target_pairs, m_.mutable_source_target_pairs());
    Messages(a.replica_groups, !m_.listed_groups().groups().empty()
                                   ? m_.mutable_listed_groups()->mutable_groups()
                                   : m_.mutable_replica_groups());
    if (a.channel_id == 0) a.channel_id = m_.all_reduce_id();
    if (!m_.replica_group_ids().empty()) {
      status_ = Unimplemented("replica_group_ids, from before 2019, are not supported");
    }
    const DeviceGroups& listed = m_.listed_groups();
    const IotaGroups& iota = listed.has_iota() ? listed.iota() : m_.iota_groups();
    if (!listed.has_iota() && !m_.has_iota_groups() && !m_.has_mesh_groups()) {
      if (listed.groups().empty() && listed.ByteSizeLong() != 0) status_ = UnknownField();
      return;
    }
    const std::string text = m_.has_mesh_groups() ? GroupsText(m_.mesh_groups()) : GroupsText(iota);
    text::Scanner in(text);
    a.replica_groups = text::ReadDeviceGroups(in);
    status_.Update(in.error());
  }

 private:
  void Labels(ConvolutionAttrs& a) {
    Message(a.dims, *m_.mutable_convolution());
    if (writing_ || m_.feature_group_count() != 0) {
      HLOJIT_COPY(m_, feature_group_count, a.feature_groups);
    }
    if (writing_ || m_.batch_group_count() != 0) HLOJIT_COPY(m_, batch_group_count, a.batch_groups);
  }

  void Message(hlojit::SliceDim& d, SliceDim& m) {
    HLOJIT_COPY(m, start, d.start);
    HLOJIT_COPY(m, limit, d.limit);
    HLOJIT_COPY(m, stride, d.stride);
  }

  void Message(PadDim& d, Padding::Dim& m) {
    HLOJIT_COPY(m, low, d.low);
    HLOJIT_COPY(m, high, d.high);
    HLOJIT_COPY(m, interior, d.interior);
  }

  void Message(WindowDim& d, Window::Dim& m) {
    HLOJIT_COPY(m, size, d.size);
    HLOJIT_COPY(m, stride, d.stride);
    HLOJIT_COPY(m, pad_low, d.pad_low);
    HLOJIT_COPY(m, pad_high, d.pad_high);
    HLOJIT_COPY(m, base_dilation, d.base_dilation);
    HLOJIT_COPY(m, window_dilation, d.window_dilation);
    HLOJIT_COPY(m, reversed, d.reversed);
  }

  void Message(hlojit::ConvolutionDims& d, ConvolutionDims& m) {
    HLOJIT_COPY(m, input_batch, d.input_batch);
    HLOJIT_COPY(m, input_feature, d.input_feature);
    List(d.input_spatial, m.mutable_input_spatial());
    HLOJIT_COPY(m, kernel_input, d.kernel_input);
    HLOJIT_COPY(m, kernel_output, d.kernel_output);
    List(d.kernel_spatial, m.mutable_kernel_spatial());
    HLOJIT_COPY(m, output_batch, d.output_batch);
    HLOJIT_COPY(m, output_feature, d.output_feature);
    List(d.output_spatial, m.mutable_output_spatial());
  }

  void Message(hlojit::IndexedWindows& w, IndexedWindows& m) {
    List(w.window_dims, m.mutable_window_dims());
    List(w.collapsed_dims, m.mutable_collapsed_dims());
    List(w.index_map, m.mutable_index_map());
    List(w.operand_batching, m.mutable_operand_batching());
    List(w.indices_batching, m.mutable_indices_batching());
    HLOJIT_COPY(m, index_vector_dim, w.index_vector_dim);
  }

  void Message(hlojit::Alias& a, Alias& m) {
    if (writing_) return WriteAlias(a, m);
    a = ReadAlias(m);
  }

  void Message(hlojit::Shape& shape, Shape& m) {
    if (writing_) return WriteShape(shape, m);
    const absl::StatusOr<hlojit::Shape> read = ReadShape(m);
    status_.Update(read.status());
    if (read.ok()) shape = *read;
  }

  void Message(DimVector& group, DeviceGroup& m) { List(group, m.mutable_devices()); }

  void Message(DimVector& pair, DevicePair& m) {
    pair.resize(2);
    HLOJIT_COPY(m, source, pair[0]);
    HLOJIT_COPY(m, target, pair[1]);
  }

  template <typename T, typename M>
  void Messages(std::vector<T>& values, google::protobuf::RepeatedPtrField<M>* messages) {
    if (!writing_) values.resize(messages->size());
    for (size_t i = 0; i < values.size(); ++i) {
      Message(values[i], writing_ ? *messages->Add() : (*messages)[i]);
    }
  }

  void List(DimVector& values, google::protobuf::RepeatedField<int64_t>* field) const {
    if (writing_) {
      field->Assign(values.begin(), values.end());
    } else {
      values.assign(field->begin(), field->end());
    }
  }

  template <typename T, typename Setter>
  void Copy(T& value, const T& stored, const Setter& set) {
    if (writing_) return set(value);
    value = stored;
  }

  // A field holds an enumerator either by its name or by its number.
  template <typename Enum, typename Stored, typename Setter>
    requires std::is_enum_v<Enum>
  void Copy(Enum& value, const Stored& stored, const Setter& set) {
    const absl::Span<const absl::string_view> names = text::NamesOf(value);
    auto number = static_cast<size_t>(value);
    if constexpr (std::is_integral_v<Stored>) {
      if (writing_) return set(static_cast<Stored>(number));
      number = stored < names.size() && !names[stored].empty() ? stored : names.size();
    } else {
      if (writing_) return set(std::string(names[number]));
      number = std::ranges::find(names, stored) - names.begin();
    }
    if (number < names.size()) {
      value = static_cast<Enum>(number);
    } else {
      status_ = InvalidArgument("an attribute has the unknown value ",
                                text::Quoted(absl::StrCat(stored)));
    }
  }

  const bool writing_;
  Instruction& m_;
  absl::Status status_;
};

#undef HLOJIT_COPY

// The size of those nested messages in which every field has a meaning, known fields or not.
size_t NestedBytes(const Instruction& m) {
  return m.dot().ByteSizeLong() + m.window().ByteSizeLong() + m.convolution().ByteSizeLong() +
         m.gather().ByteSizeLong() + m.scatter().ByteSizeLong() + m.padding().ByteSizeLong() +
         m.triangular_solve().ByteSizeLong() + m.cholesky().ByteSizeLong();
}

}  // namespace

void WriteDonations(const hlojit::Module::Config& config, Module& message) {
  for (const hlojit::Alias& alias : config.aliases) {
    Alias& entry = *message.mutable_input_output_alias()->add_entries();
    WriteAlias(alias, entry);
    entry.set_kind(alias.must_alias ? kMustAlias : kMayAlias);
  }
  for (const Donor& donor : config.donors) {
    Donors::Entry& entry = *message.mutable_buffer_donor()->add_entries();
    entry.set_operand(donor.parameter);
    entry.mutable_operand_path()->Assign(donor.path.begin(), donor.path.end());
  }
}

void ReadDonations(const Module& message, hlojit::Module::Config& config) {
  for (const Alias& entry : message.input_output_alias().entries()) {
    config.aliases.push_back(ReadAlias(entry));
  }
  for (const Donors::Entry& entry : message.buffer_donor().entries()) {
    config.donors.push_back(
        {entry.operand(), {entry.operand_path().begin(), entry.operand_path().end()}});
  }
}

void WriteAttrs(Attrs attrs, Instruction& message) {
  std::visit(Copier(Copier::kWrite, message), attrs);
}

absl::Status ReadAttrs(Instruction& message, Attrs& attrs) {
  Copier copier(Copier::kRead, message);
  std::visit(copier, attrs);
  HLOJIT_RETURN_IF_ERROR(copier.status());
  const size_t bytes = NestedBytes(message);
  if (bytes == 0) return absl::OkStatus();
  // What was skipped in reading is missing when the attributes are written again.
  Instruction understood;
  std::visit(Copier(Copier::kWrite, understood), attrs);
  return NestedBytes(understood) < bytes ? UnknownField() : absl::OkStatus();
}

}  // namespace hlojit::proto
