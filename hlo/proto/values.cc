#include "hlojit/hlo/proto/values.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "hlojit/hlo/status.h"
#include "hlojit/hlo/text/parsed_instruction.h"

namespace hlojit::proto {
namespace {

auto AsRepeated(auto& bytes) { return Repeated{bytes.len, bytes.data}; }

// Calls `f` with the field that holds the elements of `type`. In memory each field is a dense
// array of them, as a Literal is, except that a pred takes an int.
template <typename F>
void VisitElements(auto& m, ElementType type, const F& f) {
  using enum ElementType;
  // clang-format off
  switch (type) {
    case kPred: return f(HLOJIT_REPEATED(m, preds));
    case kS2: return f(AsRepeated(m.s2s));
    case kS4: return f(AsRepeated(m.s4s));
    case kS8: return f(AsRepeated(m.s8s));
    case kS16: return f(AsRepeated(m.s16s));
    case kS32: return f(HLOJIT_REPEATED(m, s32s));
    case kS64: return f(HLOJIT_REPEATED(m, s64s));
    case kU2: return f(AsRepeated(m.u2s));
    case kU4: return f(AsRepeated(m.u4s));
    case kU8: return f(AsRepeated(m.u8s));
    case kU16: return f(AsRepeated(m.u16s));
    case kU32: return f(HLOJIT_REPEATED(m, u32s));
    case kU64: return f(HLOJIT_REPEATED(m, u64s));
    case kF4E2M1FN: return f(AsRepeated(m.f4e2m1fns));
    case kF8E3M4: return f(AsRepeated(m.f8e3m4s));
    case kF8E4M3: return f(AsRepeated(m.f8e4m3s));
    case kF8E4M3FN: return f(AsRepeated(m.f8e4m3fns));
    case kF8E4M3FNUZ: return f(AsRepeated(m.f8e4m3fnuzs));
    case kF8E4M3B11FNUZ: return f(AsRepeated(m.f8e4m3b11fnuzs));
    case kF8E5M2: return f(AsRepeated(m.f8e5m2s));
    case kF8E5M2FNUZ: return f(AsRepeated(m.f8e5m2fnuzs));
    case kF8E8M0FNU: return f(AsRepeated(m.f8e8m0fnus));
    case kBF16: return f(AsRepeated(m.bf16s));
    case kF16: return f(AsRepeated(m.f16s));
    case kF32: return f(HLOJIT_REPEATED(m, f32s));
    case kF64: return f(HLOJIT_REPEATED(m, f64s));
    case kC64: return f(HLOJIT_REPEATED(m, c64s));
    case kC128: return f(HLOJIT_REPEATED(m, c128s));
    case kToken: case kTuple: return;
  }
  // clang-format on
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
bool MovesElements(const Layout& layout, int64_t rank) {
  const bool is_tiled =
      layout.n_tiles > 0 && (rank > 1 || layout.n_tiles > 1 || layout.tiles[0]->n_dimensions > 1);
  return is_tiled || layout.n_padded_dimensions > 0 || layout.has_physical_shape_case != 0 ||
         layout.n_split_configs > 0 ||
         std::ranges::any_of(HLOJIT_REPEATED(layout, dim_level_types), std::identity());
}

absl::StatusOr<hlojit::Literal> ReadArray(const Literal& message, const hlojit::Shape& shape) {
  if (message.n_dynamic_sizes > 0 &&
      !std::ranges::equal(HLOJIT_REPEATED(message, dynamic_sizes), shape.dims())) {
    return Unimplemented("a literal of a dynamic size is not supported");
  }
  const std::string preds(message.preds, message.preds + message.n_preds);
  absl::string_view data;
  VisitElements(message, shape.type(), [&](auto field) {
    data = {reinterpret_cast<const char*>(field.items), field.count * sizeof *field.items};
  });
  if (shape.type() == ElementType::kPred) data = preds;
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

// The members of a tuple, each of which `read` gets with its depth.
template <typename Message, typename Value>
absl::StatusOr<Value> ReadTuple(Repeated<const size_t, ProtobufCBinaryData* const> members,
                                int depth, absl::StatusOr<Value> (*read)(const Message&, int)) {
  HLOJIT_RETURN_IF_ERROR(text::CheckTupleDepth(depth));
  std::vector<Value> values;
  for (const ProtobufCBinaryData& bytes : members) {
    const Unpacked<Message> member = Unpack<Message>(View(bytes));
    if (member == nullptr) return InvalidArgument("a member of a tuple is damaged");
    HLOJIT_ASSIGN_OR_RETURN(values.emplace_back(), read(*member, depth + 1));
  }
  return Value::Tuple(std::move(values));
}

absl::StatusOr<hlojit::Shape> ReadShapeAt(const Shape& message, int depth) {
  const auto* type = std::ranges::find(kAllElementTypes, message.element_type,
                                       [](ElementType t) { return static_cast<int>(t); });
  if (type == std::end(kAllElementTypes)) {
    return InvalidArgument("element type number ", message.element_type, " is not supported");
  }
  if (*type == ElementType::kTuple) {
    return ReadTuple(HLOJIT_REPEATED(message, tuple_shapes), depth, ReadShapeAt);
  }
  hlojit::Shape shape(*type, DimSpan(message.dimensions, message.n_dimensions));
  HLOJIT_RETURN_IF_ERROR(text::CheckLimits(shape));
  for (size_t d = 0; d < message.n_dimensions && d < message.n_is_dynamic_dimension; ++d) {
    shape.set_dynamic(d, message.is_dynamic_dimension[d]);
  }
  const Layout& layout = OrEmpty(message.layout);
  if (layout.n_minor_to_major > 0) {
    HLOJIT_RETURN_IF_ERROR(
        text::SetLayout(shape, DimSpan(layout.minor_to_major, layout.n_minor_to_major)));
  }
  shape.set_tiled(MovesElements(layout, shape.rank()));
  return shape;
}

absl::StatusOr<hlojit::Literal> ReadLiteralAt(const Literal& message, int depth) {
  HLOJIT_ASSIGN_OR_RETURN(const hlojit::Shape shape, ReadShape(OrEmpty(message.shape)));
  if (shape.is_token()) return InvalidArgument("a token has no value; after-all makes one");
  if (shape.is_array()) return ReadArray(message, shape);
  return ReadTuple(HLOJIT_REPEATED(message, tuple_elements), depth, ReadLiteralAt);
}

}  // namespace

absl::StatusOr<hlojit::Shape> ReadShape(const Shape& message) { return ReadShapeAt(message, 0); }

absl::StatusOr<hlojit::Literal> ReadLiteral(const Literal& message) {
  return ReadLiteralAt(message, 0);
}

void WriteShape(const hlojit::Shape& shape, Shape& message, Arena& arena) {
  message.element_type = static_cast<int>(shape.type());
  arena.Resize(HLOJIT_REPEATED(message, tuple_shapes), shape.elements().size());
  for (size_t i = 0; i < shape.elements().size(); ++i) {
    Shape* member = nullptr;
    WriteShape(shape.elements()[i], arena.New(member), arena);
    message.tuple_shapes[i] = arena.Pack(*member);
  }
  if (!shape.is_array()) return;
  DimVector minor_to_major = shape.layout();
  for (int64_t d = shape.rank(); shape.layout().empty() && d-- > 0;) minor_to_major.push_back(d);
  Layout& layout = arena.New(message.layout);
  arena.Assign(HLOJIT_REPEATED(layout, minor_to_major), minor_to_major);
  arena.Assign(HLOJIT_REPEATED(message, dimensions), shape.dims());
  arena.Resize(HLOJIT_REPEATED(message, is_dynamic_dimension), shape.rank());
  for (int64_t d = 0; d < shape.rank(); ++d) message.is_dynamic_dimension[d] = shape.is_dynamic(d);
}

void WriteLiteral(const hlojit::Literal& literal, const hlojit::Shape& shape, Literal& message,
                  Arena& arena) {
  WriteShape(shape, arena.New(message.shape), arena);
  arena.Resize(HLOJIT_REPEATED(message, tuple_elements), literal.elements().size());
  for (size_t i = 0; i < literal.elements().size(); ++i) {
    Literal* member = nullptr;
    WriteLiteral(literal.elements()[i], shape.elements()[i], arena.New(member), arena);
    message.tuple_elements[i] = arena.Pack(*member);
  }
  VisitElements(message, shape.type(), [&](auto field) {
    const bool is_pred = shape.type() == ElementType::kPred;
    arena.Resize(field, shape.byte_size() / (is_pred ? 1 : sizeof *field.items));
    ForEachRun(shape, [&](int64_t logical, int64_t stored, int64_t length) {
      const auto* bytes = reinterpret_cast<const uint8_t*>(literal.data()) + logical;
      if (is_pred) {
        std::copy_n(bytes, length, field.items + stored);
      } else {
        std::memcpy(reinterpret_cast<std::byte*>(field.items) + stored, bytes, length);
      }
    });
  });
}

}  // namespace hlojit::proto
