#include "hlojit/hlo/proto/values.h"

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "hlo.pb.h"
#include "hlojit/hlo/status.h"
#include "hlojit/hlo/text/parsed_instruction.h"

namespace hlojit::proto {
namespace {

// Calls `f` with the field that holds the elements of `type`. In memory each field is a dense
// array of them, as a Literal is.
template <typename F>
void VisitElements(Literal& m, ElementType type, const F& f) {
  using enum ElementType;
  // clang-format off
  switch (type) {
    case kPred: return f(*m.mutable_preds());
    case kS2: return f(*m.mutable_s2s());
    case kS4: return f(*m.mutable_s4s());
    case kS8: return f(*m.mutable_s8s());
    case kS16: return f(*m.mutable_s16s());
    case kS32: return f(*m.mutable_s32s());
    case kS64: return f(*m.mutable_s64s());
    case kU2: return f(*m.mutable_u2s());
    case kU4: return f(*m.mutable_u4s());
    case kU8: return f(*m.mutable_u8s());
    case kU16: return f(*m.mutable_u16s());
    case kU32: return f(*m.mutable_u32s());
    case kU64: return f(*m.mutable_u64s());
    case kF4E2M1FN: return f(*m.mutable_f4e2m1fns());
    case kF8E3M4: return f(*m.mutable_f8e3m4s());
    case kF8E4M3: return f(*m.mutable_f8e4m3s());
    case kF8E4M3FN: return f(*m.mutable_f8e4m3fns());
    case kF8E4M3FNUZ: return f(*m.mutable_f8e4m3fnuzs());
    case kF8E4M3B11FNUZ: return f(*m.mutable_f8e4m3b11fnuzs());
    case kF8E5M2: return f(*m.mutable_f8e5m2s());
    case kF8E5M2FNUZ: return f(*m.mutable_f8e5m2fnuzs());
    case kF8E8M0FNU: return f(*m.mutable_f8e8m0fnus());
    case kBF16: return f(*m.mutable_bf16s());
    case kF16: return f(*m.mutable_f16s());
    case kF32: return f(*m.mutable_f32s());
    case kF64: return f(*m.mutable_f64s());
    case kC64: return f(*m.mutable_c64s());
    case kC128: return f(*m.mutable_c128s());
    case kToken: case kTuple: return;
  }
  // clang-format on
}

void* Resized(std::string& field, size_t bytes) {
  field.resize(bytes);
  return field.data();
}

template <typename T>
void* Resized(google::protobuf::RepeatedField<T>& field, size_t bytes) {
  const int count = static_cast<int>(bytes / sizeof(T));
  field.Reserve(count);
  std::fill_n(field.AddNAlreadyReserved(count), count, T());
  return field.mutable_data();
}

// Calls copy(row-major offset, offset in the order of the layout, length), all in bytes, until
// the whole array is covered.
template <typename F>
void ForEachRun(const hlojit::Shape& shape, const F& copy) {
  const int64_t size = shape.byte_size();
  if (size == 0) return;
  if (shape.layout().empty()) return copy(0, 0, size);
  const int64_t width = ByteWidth(shape.type());
  const DimVector strides = RowMajorStrides(shape.dims());
  for (int64_t stored = 0; stored < size; stored += width) {
    int64_t rest = stored / width, position = 0;
    for (int64_t d : shape.layout()) {
      position += rest % shape.dim(d) * strides[d];
      rest /= shape.dim(d);
    }
    copy(position * width, stored, width);
  }
}

// One tile on a line only pads its end.
bool MovesElements(const Shape::Layout& layout, int64_t rank) {
  const auto& tiles = layout.tiles();
  const bool is_tiled =
      !tiles.empty() && (rank > 1 || tiles.size() > 1 || tiles[0].dimensions_size() > 1);
  return is_tiled || !layout.padded_dimensions().empty() || layout.has_physical_shape() ||
         !layout.split_configs().empty() ||
         std::ranges::any_of(layout.dim_level_types(), [](int level) { return level != 0; });
}

absl::StatusOr<hlojit::Literal> ReadArray(Literal& message, const hlojit::Shape& shape) {
  if (!message.dynamic_sizes().empty() &&
      !std::ranges::equal(message.dynamic_sizes(), shape.dims())) {
    return Unimplemented("a literal of a dynamic size is not supported");
  }
  absl::string_view data;
  VisitElements(message, shape.type(), [&](const auto& field) {
    if (field.empty()) return;
    data = {reinterpret_cast<const char*>(field.data()), field.size() * sizeof(*field.data())};
  });
  if (data.size() != shape.byte_size()) {
    return InvalidArgument("a literal of ", shape.ToString(), " takes ", shape.byte_size(),
                           " bytes, but has ", data.size());
  }
  // In text each empty row is a pair of braces.
  constexpr int64_t kMaxEmptyRows = 1 << 24;
  const DimSpan dims = shape.dims();
  if (data.empty() &&
      Product(dims.first(std::ranges::find(dims, 0) - dims.begin())) > kMaxEmptyRows) {
    return InvalidArgument("a literal of ", shape.ToString(), " has too many empty rows");
  }
  hlojit::Literal array(shape.WithDims(dims));
  std::byte* bytes = array.mutable_data();
  ForEachRun(shape, [&](int64_t logical, int64_t stored, int64_t length) {
    std::memcpy(bytes + logical, data.data() + stored, length);
  });
  if (BitWidth(shape.type()) < 8) {
    // Clears the high bits, which older producers sign-extend.
    for (size_t i = 0; i < data.size(); ++i) array.SetBits(i, array.Bits(i));
  }
  return array;
}

}  // namespace

void WriteShape(const hlojit::Shape& shape, Shape& message) {
  message.set_element_type(static_cast<int>(shape.type()));
  for (const hlojit::Shape& element : shape.elements()) {
    WriteShape(element, *message.add_tuple_shapes());
  }
  if (!shape.is_array()) return;
  Shape::Layout& layout = *message.mutable_layout();
  for (int64_t d = 0; d < shape.rank(); ++d) {
    message.add_dimensions(shape.dim(d));
    message.add_is_dynamic_dimension(shape.is_dynamic(d));
    layout.add_minor_to_major(shape.layout().empty() ? shape.rank() - 1 - d : shape.layout()[d]);
  }
}

absl::StatusOr<hlojit::Shape> ReadShape(const Shape& message) {
  const auto* type = std::ranges::find(kAllElementTypes, message.element_type(),
                                       [](ElementType t) { return static_cast<int>(t); });
  if (type == std::end(kAllElementTypes)) {
    return InvalidArgument("element type number ", message.element_type(), " is not supported");
  }
  hlojit::Shape shape(*type, message.dimensions());
  if (shape.is_tuple()) {
    std::vector<hlojit::Shape> elements;
    for (const Shape& element : message.tuple_shapes()) {
      HLOJIT_ASSIGN_OR_RETURN(elements.emplace_back(), ReadShape(element));
    }
    return hlojit::Shape::Tuple(std::move(elements));
  }
  HLOJIT_RETURN_IF_ERROR(text::CheckLimits(shape));
  for (int d = 0; d < shape.rank() && d < message.is_dynamic_dimension_size(); ++d) {
    shape.set_dynamic(d, message.is_dynamic_dimension(d));
  }
  if (const auto& layout = message.layout().minor_to_major(); !layout.empty()) {
    HLOJIT_RETURN_IF_ERROR(text::SetLayout(shape, layout));
  }
  shape.set_tiled(MovesElements(message.layout(), shape.rank()));
  return shape;
}

void WriteLiteral(const hlojit::Literal& literal, const hlojit::Shape& shape, Literal& message) {
  WriteShape(shape, *message.mutable_shape());
  for (size_t i = 0; i < literal.elements().size(); ++i) {
    WriteLiteral(literal.elements()[i], shape.elements()[i], *message.add_tuple_elements());
  }
  VisitElements(message, shape.type(), [&](auto& field) {
    auto* bytes = static_cast<std::byte*>(Resized(field, shape.byte_size()));
    ForEachRun(shape, [&](int64_t logical, int64_t stored, int64_t length) {
      std::memcpy(bytes + stored, literal.data() + logical, length);
    });
  });
}

absl::StatusOr<hlojit::Literal> ReadLiteral(Literal& message) {
  HLOJIT_ASSIGN_OR_RETURN(const hlojit::Shape shape, ReadShape(message.shape()));
  if (shape.is_token()) return InvalidArgument("a token has no value; after-all makes one");
  if (shape.is_array()) return ReadArray(message, shape);
  std::vector<hlojit::Literal> elements;
  for (Literal& element : *message.mutable_tuple_elements()) {
    HLOJIT_ASSIGN_OR_RETURN(elements.emplace_back(), ReadLiteral(element));
  }
  return hlojit::Literal::Tuple(std::move(elements));
}

}  // namespace hlojit::proto
