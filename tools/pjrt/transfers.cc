// Arrays on their way in, out, and between devices.
#include <algorithm>
#include <functional>

#include "hlojit/hlo/text/parsed_instruction.h"
#include "hlojit/tools/pjrt/buffer.h"
#include "hlojit/tools/pjrt/client.h"
#include "hlojit/tools/pjrt/functions.h"
#include "hlojit/tools/pjrt/strided_copy.h"

namespace hlojit::pjrt {
namespace {

absl::StatusOr<Shape> ShapeOf(BufferType type, List<int64_t> dims) {
  HLOJIT_ASSIGN_OR_RETURN(const ElementType element, ToElementType(type));
  Shape shape(element, {dims.data, dims.size});
  HLOJIT_RETURN_IF_ERROR(text::CheckLimits(shape));
  return shape;
}

absl::StatusOr<Memory*> PlaceOf(Memory* memory, const Device* device) {
  if (memory != nullptr) return memory;
  if (device != nullptr) return device->memories[0];
  return InvalidArgument("a buffer needs a device or a memory");
}

// Row-major ones if there is no layout.
absl::StatusOr<DimVector> StridesOf(const Shape& shape, const Layout* layout) {
  if (layout == nullptr) return DenseStrides(shape);
  const DimSpan values(layout->values.data, layout->values.size);
  if (layout->type == Layout::kStrides && values.size() == shape.rank()) {
    return DimVector(values.begin(), values.end());
  }
  if (layout->type == Layout::kOrder && layout->tile_count == 0 &&
      std::ranges::is_permutation(values, Sequence(shape.rank()))) {
    return DenseStrides(shape, values);
  }
  return InvalidArgument("a layout has to list each dimension of ", shape.ToString(),
                         " once, and have no tiles");
}

bool IsRowMajor(const Shape& shape, DimSpan strides) {
  const DimVector dense = DenseStrides(shape);
  return shape.byte_size() == 0 || std::ranges::all_of(Sequence(shape.rank()), [&](int64_t d) {
           return shape.dim(d) == 1 || strides[d] == dense[d];
         });
}

absl::StatusOr<Buffer*> CopyIn(const Shape& shape, const void* data, DimSpan strides,
                               Memory* memory) {
  HLOJIT_ASSIGN_OR_RETURN(const SharedStorage storage, Storage::Allocate(shape));
  StridedCopy(shape, static_cast<const std::byte*>(data), strides, storage->data(),
              DenseStrides(shape));
  if (const int bits = StoredBitWidth(shape.type()); bits < 8) {  // The host may extend the sign.
    for (std::byte& element : absl::MakeSpan(storage->data(), shape.byte_size())) {
      element &= static_cast<std::byte>((1 << bits) - 1);
    }
  }
  return new Buffer(shape, memory, storage);
}

absl::StatusOr<Buffer*> CopyTo(Buffer& buffer, Memory* memory) {
  HLOJIT_ASSIGN_OR_RETURN(const SharedStorage from, buffer.Contents());
  return CopyIn(buffer.shape, from->data(), DenseStrides(buffer.shape), memory);
}

}  // namespace

// It copies even what it may borrow. Otherwise a later write to a NumPy array would change a JAX
// array that is meant to be immutable.
absl::Status ClientBufferFromHostBuffer(call::ClientBufferFromHostBuffer& a) {
  HLOJIT_ASSIGN_OR_RETURN(const Shape shape, ShapeOf(a.type, a.dims));
  HLOJIT_ASSIGN_OR_RETURN(Memory* const memory, PlaceOf(a.memory, a.device));
  const DimVector dense = DenseStrides(shape);
  const DimSpan given(a.byte_strides.data, a.byte_strides.size);
  if (!given.empty() && given.size() != dense.size()) {
    return InvalidArgument(shape.ToString(), " cannot have ", given.size(), " strides");
  }
  HLOJIT_ASSIGN_OR_RETURN(a.result, CopyIn(shape, a.data, given.empty() ? dense : given, memory));
  a.done_with_data = FinishedEvent();
  return absl::OkStatus();
}

// What compiled code cannot read where it lies is copied. JAX's own fallback asks for a kind of
// copy that jaxlib does not pass on to a plugin.
absl::Status ClientCreateViewOfDeviceBuffer(call::ClientCreateViewOfDeviceBuffer& a) {
  HLOJIT_ASSIGN_OR_RETURN(const Shape shape, ShapeOf(a.type, a.dims));
  const auto* longer = IfPresent<ViewArgs::WithMemory, ViewArgs>(a);
  HLOJIT_ASSIGN_OR_RETURN(Memory* const memory,
                          PlaceOf(longer != nullptr ? longer->memory : nullptr, a.device));
  HLOJIT_ASSIGN_OR_RETURN(const DimVector strides, StridesOf(shape, a.layout));
  const int alignment = std::max(ByteWidth(ComponentType(shape.type())), 1);
  if (StoredBitWidth(shape.type()) < 8) {
    return Unimplemented("there is no view of ", shape.ToString(),
                         ": its elements would be packed");
  }
  if (!IsRowMajor(shape, strides) || reinterpret_cast<uintptr_t>(a.data) % alignment != 0) {
    HLOJIT_ASSIGN_OR_RETURN(a.result, CopyIn(shape, a.data, strides, memory));
    if (a.on_delete != nullptr) a.on_delete(a.data, a.argument);
    return absl::OkStatus();
  }
  std::function<void()> give_back;
  if (a.on_delete != nullptr) give_back = std::bind_front(a.on_delete, a.data, a.argument);
  return Answer(a, new Buffer(shape, memory, std::make_shared<Storage>(a.data, give_back)));
}

absl::Status BufferToHostBuffer(call::BufferToHostBuffer& a) {
  const Shape& shape = a.object->shape;
  if (a.data == nullptr) {
    a.size = shape.byte_size();
    return Answer(a, FinishedEvent());
  }
  if (a.size < shape.byte_size()) {
    return InvalidArgument(shape.ToString(), " does not fit in ", a.size, " bytes");
  }
  HLOJIT_ASSIGN_OR_RETURN(const DimVector strides, StridesOf(shape, a.layout));
  HLOJIT_ASSIGN_OR_RETURN(const SharedStorage storage, a.object->Contents());
  StridedCopy(shape, storage->data(), DenseStrides(shape), static_cast<std::byte*>(a.data),
              strides);
  return Answer(a, FinishedEvent());
}

absl::Status BufferCopyToMemory(call::BufferCopyToMemory& a) {
  HLOJIT_ASSIGN_OR_RETURN(a.result, CopyTo(*a.object, a.key));
  return absl::OkStatus();
}

absl::Status BufferCopyToDevice(call::BufferCopyToDevice& a) {
  HLOJIT_ASSIGN_OR_RETURN(a.result, CopyTo(*a.object, a.key->memories[0]));
  return absl::OkStatus();
}

}  // namespace hlojit::pjrt
