#include <algorithm>
#include <string>
#include <type_traits>

#include "absl/strings/str_join.h"
#include "hlojit/hlo/proto/values.h"
#include "hlojit/hlo/status.h"
#include "hlojit/hlo/text/attr_syntax.h"

namespace hlojit::proto {
namespace {

template <typename List>
std::string Commas(const List& list) {
  return absl::StrJoin(list.begin(), list.end(), ",");
}

// The compact forms of replica groups are spelt as text, so that one reader expands them.
std::string GroupsText(const IotaGroups& iota) {
  return absl::StrCat("[", iota.count, ",", iota.size, "]<=[", Commas(HLOJIT_REPEATED(iota, dims)),
                      "]",
                      iota.n_order == 0 ? "" : "T(" + Commas(HLOJIT_REPEATED(iota, order)) + ")");
}

std::string GroupsText(const MeshGroups& groups) {
  const auto& mesh = OrEmpty(groups.mesh);
  std::vector<std::string> axes, chosen;
  for (const auto* axis : HLOJIT_REPEATED(mesh, axes)) {
    axes.push_back(absl::StrCat("'", axes.size(), "'=", axis->size));
  }
  for (const auto* axis : HLOJIT_REPEATED(groups, axes)) {
    chosen.push_back(absl::StrCat("'", axis->index, "'"));
    if (axis->part == nullptr) continue;
    absl::StrAppend(&chosen.back(), ":(", axis->part->leading_factor, ")", axis->part->size);
  }
  std::string devices = Commas(HLOJIT_REPEATED(mesh, devices));
  if (const auto& iota = OrEmpty(mesh.iota); devices.empty() && iota.n_order > 0) {
    devices = absl::StrCat("[", Commas(HLOJIT_REPEATED(iota, dims)), "]T(",
                           Commas(HLOJIT_REPEATED(iota, order)), ")");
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

DimVector ReadDims(const auto& field) { return {field.begin(), field.end()}; }

hlojit::Alias ReadAlias(const Alias& m) {
  return {ReadDims(HLOJIT_REPEATED(m, result_path)), m.operand,
          ReadDims(HLOJIT_REPEATED(m, operand_path)), m.kind == kMustAlias};
}

// All but the kind, which only a module's aliases have.
void WriteAlias(const hlojit::Alias& alias, Alias& m, Arena& arena) {
  arena.Assign(HLOJIT_REPEATED(m, result_path), alias.result_path);
  m.operand = alias.operand;
  arena.Assign(HLOJIT_REPEATED(m, operand_path), alias.operand_path);
}

// Pairs each attribute with its field once, for both directions.
class Copier {
 public:
  enum Direction : uint8_t { kRead, kWrite };
  Copier(Direction direction, Instruction& message, Arena& arena)
      : writing_(direction == kWrite), m_(message), arena_(arena) {}

  const absl::Status& status() const { return status_; }

  void operator()(NoAttrs&) {}
  void operator()(ConstantAttrs&) {}
  void operator()(ParameterAttrs& a) { Copy(a.number, m_.parameter_number); }
  void operator()(DimsAttrs& a) { List(a.dims, HLOJIT_REPEATED(m_, dimensions)); }
  void operator()(TupleIndexAttrs& a) { Copy(a.index, m_.tuple_index); }
  void operator()(SliceAttrs& a) { Messages(a.dims, HLOJIT_REPEATED(m_, slice)); }
  void operator()(DynamicSliceAttrs& a) { List(a.sizes, HLOJIT_REPEATED(m_, dynamic_slice_sizes)); }
  void operator()(PadAttrs& a) { Dims(a.dims, Part(m_.padding)); }
  void operator()(WindowAttrs& a) { Dims(a.window, Part(m_.window)); }
  void operator()(ScatterAttrs& a) { Message(a.windows, Part(m_.scatter)); }
  void operator()(CholeskyAttrs& a) { Copy(a.lower, Part(m_.cholesky).lower); }
  void operator()(RngBitsAttrs& a) { Copy(a.algorithm, m_.rng_algorithm); }
  void operator()(RngAttrs& a) { Copy(a.distribution, m_.distribution); }
  void operator()(RngStateAttrs& a) { Copy(a.delta, m_.delta); }
  void operator()(FusionAttrs& a) { Copy(a.kind, m_.fusion_kind); }

  void operator()(CompareAttrs& a) {
    Copy(a.direction, m_.comparison_direction);
    Copy(a.type, m_.comparison_type);
  }

  void operator()(ReducePrecisionAttrs& a) {
    Copy(a.exponent_bits, m_.exponent_bits);
    Copy(a.mantissa_bits, m_.mantissa_bits);
  }

  void operator()(IotaAttrs& a) {
    DimVector dims = {a.dim};
    List(dims, HLOJIT_REPEATED(m_, dimensions));
    if (dims.size() > 1) status_ = InvalidArgument("iota counts along one dimension");
    if (!dims.empty()) a.dim = dims[0];
  }

  void operator()(DotAttrs& a) {
    DotDims& dot = Part(m_.dot);
    List(a.lhs_batch, HLOJIT_REPEATED(dot, lhs_batch));
    List(a.lhs_contracting, HLOJIT_REPEATED(dot, lhs_contracting));
    List(a.rhs_batch, HLOJIT_REPEATED(dot, rhs_batch));
    List(a.rhs_contracting, HLOJIT_REPEATED(dot, rhs_contracting));
  }

  void operator()(ConvolutionAttrs& a) {
    Dims(a.window, Part(m_.window));
    Labels(a);
    if (m_.sparsity_config.len > 0) {
      status_ = Unimplemented("a sparse convolution is not supported");
    }
  }

  void operator()(GatherAttrs& a) {
    Message(a.windows, Part(m_.gather));
    List(a.slice_sizes, HLOJIT_REPEATED(m_, gather_slice_sizes));
  }

  void operator()(SortAttrs& a) {
    List(a.dims, HLOJIT_REPEATED(m_, dimensions));
    Copy(a.is_stable, m_.is_stable);
  }

  void operator()(TopKAttrs& a) {
    Copy(a.k, m_.k);
    Copy(a.largest, m_.largest);
  }

  void operator()(ScanAttrs& a) {
    List(a.dims, HLOJIT_REPEATED(m_, dimensions));
    Copy(a.num_carries, m_.num_carries);
    Copy(a.is_reverse, m_.is_reverse);
  }

  void operator()(FftAttrs& a) {
    Copy(a.type, m_.fft_type);
    List(a.lengths, HLOJIT_REPEATED(m_, fft_length));
  }

  void operator()(BatchNormAttrs& a) {
    Copy(a.epsilon, m_.epsilon);
    Copy(a.feature_dim, m_.feature_index);
  }

  void operator()(TriangularSolveAttrs& a) {
    TriangularSolve& solve = Part(m_.triangular_solve);
    Copy(a.left_side, solve.left_side);
    Copy(a.lower, solve.lower);
    Copy(a.unit_diagonal, solve.unit_diagonal);
    if (writing_ || solve.transpose_a != 0) Copy(a.transpose_a, solve.transpose_a);
  }

  void operator()(CustomCallAttrs& a) {
    Copy(a.target, m_.custom_call_target);
    Copy(a.backend_config, m_.backend_config);
    Copy(a.has_side_effect, m_.custom_call_has_side_effect);
    Copy(a.padding, m_.padding_type);
    if (!writing_ || !a.windows.window.empty()) {
      Dims(a.windows.window, Part(m_.window));
    }
    if (writing_ ? a.windows.dims != hlojit::ConvolutionDims() : m_.convolution != nullptr) {
      Labels(a.windows);
    }
    Messages(a.aliases, HLOJIT_REPEATED(m_, aliases));
    if (writing_ ? a.operand_layouts.has_value() : m_.constrain_layout) {
      m_.constrain_layout = true;
      if (!writing_) a.operand_layouts.emplace();
      Messages(*a.operand_layouts, HLOJIT_REPEATED(m_, operand_layout_constraints));
    }
    if (writing_ || m_.custom_call_api_version != 0) {
      Copy(a.api_version, m_.custom_call_api_version);
    }
  }

  void operator()(CollectiveAttrs& a) {
    Copy(a.channel_id, m_.channel_id);
    Copy(a.use_global_device_ids, m_.use_global_device_ids);
    List(a.dims, HLOJIT_REPEATED(m_, dimensions));
    Messages(a.source_target_pairs, HLOJIT_REPEATED(m_, source_target_pairs));
    auto listed = OrEmpty(m_.listed_groups);
    Messages(a.replica_groups, listed.n_groups > 0 ? HLOJIT_REPEATED(listed, groups)
                                                   : HLOJIT_REPEATED(m_, replica_groups));
    if (a.channel_id == 0) a.channel_id = m_.all_reduce_id;
    if (m_.n_replica_group_ids > 0) {
      status_ = Unimplemented("replica_group_ids, from before 2019, are not supported");
    }
    const IotaGroups* iota = listed.iota != nullptr ? listed.iota : m_.iota_groups;
    if (iota == nullptr && m_.mesh_groups == nullptr) {
      if (listed.n_groups == 0) RefuseUnknownFields(listed);
      return;
    }
    const std::string text =
        m_.mesh_groups != nullptr ? GroupsText(*m_.mesh_groups) : GroupsText(*iota);
    text::Scanner in(text);
    a.replica_groups = text::ReadDeviceGroups(in);
    status_.Update(in.error());
  }

 private:
  // For the messages in which every field has a meaning.
  void RefuseUnknownFields(const auto& message) {
    if (message.base.n_unknown_fields > 0) status_ = UnknownField();
  }

  // A nested message, which is made if it is absent.
  template <typename M>
  M& Part(M*& field) {
    if (field == nullptr) arena_.New(field);
    RefuseUnknownFields(*field);
    return *field;
  }

  // Of a window or a padding.
  template <typename T>
  void Dims(std::vector<T>& dims, auto& message) {
    Messages(dims, HLOJIT_REPEATED(message, dims));
    for (const auto* dim : HLOJIT_REPEATED(message, dims)) RefuseUnknownFields(*dim);
  }

  void Labels(ConvolutionAttrs& a) {
    Message(a.dims, Part(m_.convolution));
    if (writing_ || m_.feature_group_count != 0) {
      Copy(a.feature_groups, m_.feature_group_count);
    }
    if (writing_ || m_.batch_group_count != 0) Copy(a.batch_groups, m_.batch_group_count);
  }

  void Message(hlojit::SliceDim& d, SliceDim& m) {
    Copy(d.start, m.start);
    Copy(d.limit, m.limit);
    Copy(d.stride, m.stride);
  }

  void Message(hlojit::PadDim& d, PadDim& m) {
    Copy(d.low, m.low);
    Copy(d.high, m.high);
    Copy(d.interior, m.interior);
  }

  void Message(hlojit::WindowDim& d, WindowDim& m) {
    Copy(d.size, m.size);
    Copy(d.stride, m.stride);
    Copy(d.pad_low, m.pad_low);
    Copy(d.pad_high, m.pad_high);
    Copy(d.base_dilation, m.base_dilation);
    Copy(d.window_dilation, m.window_dilation);
    Copy(d.reversed, m.reversed);
  }

  void Message(hlojit::ConvolutionDims& d, ConvolutionDims& m) {
    Copy(d.input_batch, m.input_batch);
    Copy(d.input_feature, m.input_feature);
    List(d.input_spatial, HLOJIT_REPEATED(m, input_spatial));
    Copy(d.kernel_input, m.kernel_input);
    Copy(d.kernel_output, m.kernel_output);
    List(d.kernel_spatial, HLOJIT_REPEATED(m, kernel_spatial));
    Copy(d.output_batch, m.output_batch);
    Copy(d.output_feature, m.output_feature);
    List(d.output_spatial, HLOJIT_REPEATED(m, output_spatial));
  }

  void Message(hlojit::IndexedWindows& w, IndexedWindows& m) {
    List(w.window_dims, HLOJIT_REPEATED(m, window_dims));
    List(w.collapsed_dims, HLOJIT_REPEATED(m, collapsed_dims));
    List(w.index_map, HLOJIT_REPEATED(m, index_map));
    List(w.operand_batching, HLOJIT_REPEATED(m, operand_batching));
    List(w.indices_batching, HLOJIT_REPEATED(m, indices_batching));
    Copy(w.index_vector_dim, m.index_vector_dim);
  }

  void Message(hlojit::Alias& a, Alias& m) {
    if (writing_) return WriteAlias(a, m, arena_);
    a = ReadAlias(m);
  }

  void Message(hlojit::Shape& shape, Shape& m) {
    if (writing_) return WriteShape(shape, m, arena_);
    const absl::StatusOr<hlojit::Shape> read = ReadShape(m);
    status_.Update(read.status());
    if (read.ok()) shape = *read;
  }

  void Message(DimVector& group, DeviceGroup& m) { List(group, HLOJIT_REPEATED(m, devices)); }

  void Message(DimVector& pair, DevicePair& m) {
    pair.resize(2);
    Copy(pair[0], m.source);
    Copy(pair[1], m.target);
  }

  template <typename T, typename M>
  void Messages(std::vector<T>& values, Repeated<size_t, M**> messages) {
    writing_ ? arena_.Resize(messages, values.size()) : values.resize(messages.count);
    for (size_t i = 0; i < values.size(); ++i) Message(values[i], *messages.items[i]);
  }

  void List(DimVector& values, Repeated<size_t, int64_t*> field) {
    if (writing_) return arena_.Assign(field, values);
    values = ReadDims(field);
  }

  template <typename T, typename Stored>
    requires std::is_arithmetic_v<T>
  void Copy(T& value, Stored& stored) {
    if (writing_) stored = value;
    value = stored;
  }

  void Copy(std::string& value, ProtobufCBinaryData& stored) {
    if (writing_) stored = arena_.Copy(value);
    value = std::string(View(stored));
  }

  // A field holds an enumerator either by its name or by its number.
  template <typename Enum>
    requires std::is_enum_v<Enum>
  void Copy(Enum& value, ProtobufCBinaryData& name) {
    const absl::Span<const absl::string_view> names = text::NamesOf(value);
    if (writing_) name = arena_.Copy(names[static_cast<size_t>(value)]);
    const size_t number = std::ranges::find(names, View(name)) - names.begin();
    if (number == names.size()) return RefuseValue(View(name));
    value = static_cast<Enum>(number);
  }

  template <typename Enum>
    requires std::is_enum_v<Enum>
  void Copy(Enum& value, int32_t& number) {
    const absl::Span<const absl::string_view> names = text::NamesOf(value);
    if (writing_) number = static_cast<int32_t>(value);
    if (number < 0 || number >= std::ssize(names) || names[number].empty()) {
      return RefuseValue(absl::StrCat(number));
    }
    value = static_cast<Enum>(number);
  }

  void RefuseValue(absl::string_view value) {
    status_ = InvalidArgument("an attribute has the unknown value ", text::Quoted(value));
  }

  const bool writing_;
  Instruction& m_;
  Arena& arena_;
  absl::Status status_;
};

}  // namespace

void WriteDonations(const hlojit::Module::Config& config, Module& message, Arena& arena) {
  if (!config.aliases.empty()) {
    Aliases& aliases = arena.New(message.input_output_alias);
    arena.Resize(HLOJIT_REPEATED(aliases, entries), config.aliases.size());
    for (size_t i = 0; i < aliases.n_entries; ++i) {
      WriteAlias(config.aliases[i], *aliases.entries[i], arena);
      aliases.entries[i]->kind = config.aliases[i].must_alias ? kMustAlias : kMayAlias;
    }
  }
  if (!config.donors.empty()) {
    Donors& donors = arena.New(message.buffer_donor);
    arena.Resize(HLOJIT_REPEATED(donors, entries), config.donors.size());
    for (size_t i = 0; i < donors.n_entries; ++i) {
      donors.entries[i]->operand = config.donors[i].parameter;
      arena.Assign(HLOJIT_REPEATED(*donors.entries[i], operand_path), config.donors[i].path);
    }
  }
}

void ReadDonations(const Module& message, hlojit::Module::Config& config) {
  for (const Alias* entry : HLOJIT_REPEATED(OrEmpty(message.input_output_alias), entries)) {
    config.aliases.push_back(ReadAlias(*entry));
  }
  for (const Donor* entry : HLOJIT_REPEATED(OrEmpty(message.buffer_donor), entries)) {
    config.donors.push_back({entry->operand, ReadDims(HLOJIT_REPEATED(*entry, operand_path))});
  }
}

void WriteAttrs(Attrs attrs, Instruction& message, Arena& arena) {
  std::visit(Copier(Copier::kWrite, message, arena), attrs);
}

absl::Status ReadAttrs(Instruction message, Attrs& attrs) {
  Arena arena;  // For the parts that are absent, which only this copy of the message gets.
  Copier copier(Copier::kRead, message, arena);
  std::visit(copier, attrs);
  return copier.status();
}

}  // namespace hlojit::proto
