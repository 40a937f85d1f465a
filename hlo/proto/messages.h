// The messages of hlo.proto, and the little that C++ needs in order to use them.
//
// They are protobuf-c's plain structs. We use that runtime because it can be linked into a shared
// library and hidden there. The C++ one cannot, as Debian and conda-forge build it, and two
// releases of it crash when they meet in one process.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <memory_resource>

#include "absl/strings/string_view.h"
#include "hlo.pb-c.h"

namespace hlojit::proto {

#define HLOJIT_MESSAGE(Name, name)                                     \
  using Name = Hlojit__Proto__##Name;                                  \
  inline const ProtobufCMessageDescriptor* DescriptorOf(const Name*) { \
    return &hlojit__proto__##name##__descriptor;                       \
  }
HLOJIT_MESSAGE(Alias, alias)
HLOJIT_MESSAGE(Aliases, aliases)
HLOJIT_MESSAGE(Cholesky, cholesky)
HLOJIT_MESSAGE(Computation, computation)
HLOJIT_MESSAGE(ConvolutionDims, convolution_dims)
HLOJIT_MESSAGE(DeviceGroup, device_group)
HLOJIT_MESSAGE(DevicePair, device_pair)
HLOJIT_MESSAGE(Donor, donor)
HLOJIT_MESSAGE(Donors, donors)
HLOJIT_MESSAGE(DotDims, dot_dims)
HLOJIT_MESSAGE(Envelope, envelope)
HLOJIT_MESSAGE(IndexedWindows, indexed_windows)
HLOJIT_MESSAGE(Instruction, instruction)
HLOJIT_MESSAGE(IotaGroups, iota_groups)
HLOJIT_MESSAGE(Layout, layout)
HLOJIT_MESSAGE(Literal, literal)
HLOJIT_MESSAGE(MeshGroups, mesh_groups)
HLOJIT_MESSAGE(Metadata, metadata)
HLOJIT_MESSAGE(Module, module)
HLOJIT_MESSAGE(PadDim, pad_dim)
HLOJIT_MESSAGE(Padding, padding)
HLOJIT_MESSAGE(ProgramShape, program_shape)
HLOJIT_MESSAGE(Shape, shape)
HLOJIT_MESSAGE(SliceDim, slice_dim)
HLOJIT_MESSAGE(TriangularSolve, triangular_solve)
HLOJIT_MESSAGE(Window, window)
HLOJIT_MESSAGE(WindowDim, window_dim)
#undef HLOJIT_MESSAGE

// A repeated field, which in C is the pair `n_NAME` and `NAME`.
template <typename Count, typename Pointer>
struct Repeated {
  Count& count;
  Pointer& items;

  auto* begin() const { return items; }
  auto* end() const { return items + count; }
};
template <typename Count, typename Pointer>
Repeated(Count&, Pointer&) -> Repeated<Count, Pointer>;
#define HLOJIT_REPEATED(message, name) \
  ::hlojit::proto::Repeated { (message).n_##name, (message).name }

inline absl::string_view View(const ProtobufCBinaryData& bytes) {
  return {reinterpret_cast<const char*>(bytes.data), bytes.len};
}

// A field that is absent reads as a message of defaults, which are all zero.
template <typename Message>
const Message& OrEmpty(const Message* field) {
  static constexpr Message kEmpty{};
  return field != nullptr ? *field : kEmpty;
}

struct FreeUnpacked {
  void operator()(auto* message) const {
    protobuf_c_message_free_unpacked(&message->base, nullptr);
  }
};
template <typename Message>
using Unpacked = std::unique_ptr<Message, FreeUnpacked>;

// Null if the bytes are no such message.
template <typename Message>
Unpacked<Message> Unpack(absl::string_view bytes) {
  return Unpacked<Message>(reinterpret_cast<Message*>(
      protobuf_c_message_unpack(DescriptorOf(static_cast<const Message*>(nullptr)), nullptr,
                                bytes.size(), reinterpret_cast<const uint8_t*>(bytes.data()))));
}

// Owns a message that is being written, with all that its fields point to.
class Arena {
 public:
  template <typename Message>
  Message& New(Message*& field) {
    field = Allocate<Message>(1);
    protobuf_c_message_init(DescriptorOf(field), field);
    return *field;
  }

  // The items are zero, or new messages.
  template <typename T>
  void Resize(Repeated<size_t, T*> field, size_t count) {
    field.count = count;
    field.items = Allocate<T>(count);
    if constexpr (std::is_pointer_v<T>) std::ranges::for_each(field, [&](T& item) { New(item); });
  }

  template <typename T>
  void Assign(Repeated<size_t, T*> field, const auto& values) {
    Resize(field, std::size(values));
    std::ranges::copy(values, field.items);
  }

  ProtobufCBinaryData Bytes(size_t size) { return {size, Allocate<uint8_t>(size)}; }

  ProtobufCBinaryData Copy(absl::string_view text) {
    const ProtobufCBinaryData bytes = Bytes(text.size());
    std::ranges::copy(text, bytes.data);
    return bytes;
  }

  ProtobufCBinaryData Pack(const auto& message) {
    const ProtobufCBinaryData bytes = Bytes(protobuf_c_message_get_packed_size(&message.base));
    protobuf_c_message_pack(&message.base, bytes.data);
    return bytes;
  }

 private:
  template <typename T>
  T* Allocate(size_t count) {
    T* items = std::pmr::polymorphic_allocator<T>(&memory_).allocate(count);
    std::uninitialized_value_construct_n(items, count);
    return items;
  }

  std::pmr::monotonic_buffer_resource memory_;
};

}  // namespace hlojit::proto
